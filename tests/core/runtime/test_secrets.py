"""Which texts are keys, and masking them however they are spelled or cut."""

import json
import random
import string
from urllib.parse import quote

import pytest
from hypothesis import given, settings, strategies as st

from groundwire._base.secrets import MASK, Secrets, shifted

KEY = "sk-9/a+Zs"
RANDOM = "Zq81hG7c2Lm09xTe"


def knowing(*keys):
    secrets = Secrets()
    for key in keys:
        secrets.keep(key)
    return secrets


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "some-key-1") for name in ("HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "DB_PASS")),
        ("OPENAI_API_KEY_WORK", f"sk-{RANDOM}"),
        ("SECRET_KEY_BASE", RANDOM),
    ],
)
def test_variables_with_the_usual_names_are_known(make_web, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert make_web().redact(f"a {value} b") == f"a {MASK} b"


def test_other_variables_censor_nothing(tmp_path):
    (file := tmp_path / f"{RANDOM}.json").touch()
    variables = {
        "AUTH0_DOMAIN": "dev-1.auth0.example",
        "KEY_ALGORITHM": "sha256",
        "MAX_TOKENS": "128000",
        "DB_PASSWORD": "123456",
        "POSTGRES_PASSWORD": "postgres",
        "GPG_KEY": "A035C8C19219BA821ECE",
        "GOOGLE_APPLICATION_CREDENTIALS": str(file),
        "TOKEN_URL": f"https://login.example/{RANDOM}/token",
        "COMMIT": RANDOM,
    }
    (secrets := Secrets()).keep_named(variables.items())
    assert secrets.redact_content(text := " ".join(variables.values())) == text


def assignments(text):
    return [tuple(each.split("=", 1)) for each in text.split()]


INNOCENT = assignments("""
    JIRA_PROJECT_KEY=LOG4J2 SONAR_PROJECT_KEY=spring-petclinic PARTITION_KEY=customer_account_id
    SSH_KEY=~/.ssh/id_ed25519 SSH_KEY=id_ed25519 TLS_KEY=certs/x509v3-2026a.key.pem PROXY_AUTH=oauth2
    BOS_TOKEN=<|begin_of_text|> MASK_TOKEN=<|reserved_special_token_0|> GIT_AUTHOR_NAME=johnsmith1985
    GIT_AUTHOR_EMAIL=johnsmith1985@mail.example KEYCLOAK_REALM=university2024 HOTKEY=ctrl+shift+f12
    TOKENIZER_NAME=microsoft/layoutlmv3forqa TOKENIZER=Salesforce/codet5p-220m S3_KEY=reports/2026/q1.csv
    TOKENIZER_REVISION=0e9e39f249a16976918f6564b8830bc894c89659 NEXT_AUTH=https://auth.example.com
    CLOUDSDK_AUTH=application-default POSTGRES_PASSWORD=mysecretpassword DB_PASSWORD=password123
    TLS_SECRET=wildcard-tls-2024 DB_SECRET=prod/orders/credentials ROUTING_KEY=orders.created.v2
    REDIS_KEY=user:1000:followers PRIMARY_KEY=customerAccountIdByRegion MODEL_KEY=Qwen2.5-72B-Instruct
    KMS_KEY_ID=1234abcd-12ab-34cd-56ef-1234567890ab AUTH0_CLIENT_ID=Zq81hG7c2Lm09xTeZq81hG7c
    SSH_AUTH_SOCK=/tmp/keyring/ssh XAUTHORITY=/run/user/1000/xauth_Ab3dE9 KEY_TYPE=ecdsa-sha2-nistp256
    SESSION_COOKIE=__Host-session-id TOKEN_ADDRESS=0xdac17f958d2ee523a2206206994597c13d831ec7
    STRIPE_PUBLISHABLE_KEY=pk_Zq81hG7c2Lm09xTe SIGNATURE=ecdsa-with-SHA256 KEYBOARD_LAYOUT=us-intl-altgr2
    DATABASE_URL=postgres://postgres:mysecretpassword@db/x AUTH_METHOD=scram-sha-256
""")


@pytest.mark.parametrize(("name", "value"), INNOCENT)
def test_a_name_alone_changes_no_content(name, value):
    (secrets := Secrets()).keep_named([(name, value)])
    assert secrets.redact_content(text := f"how to use {value}") == text
    assert not secrets.occur_in(f"https://a.example/{value}")


@pytest.mark.parametrize(
    "name",
    """GITHUB_TOKEN HF_TOKEN AWS_SECRET_ACCESS_KEY DB_PASSWORD NGROK_AUTHTOKEN KEYCLOAK_CLIENT_SECRET
    SERPER_KEY AZURE_DEVOPS_PAT VAULT_SECRET_ID OPENAI_API_KEY_2 npm_config__authToken JWT_SECRET""".split(),  # noqa: SIM905
)
@pytest.mark.parametrize(
    "alphabet", [string.ascii_letters, "0123456789abcdef", f"{string.ascii_letters}{string.digits}+/-_"]
)
def test_a_generated_value_is_known_under_any_likely_name(name, alphabet):
    draw = random.Random(name)
    for _ in range(20):
        value = draw.choice(["", "ghp_", "sk-proj-"]) + "".join(draw.choices(alphabet, k=32))
        (secrets := Secrets()).keep_named([(name, value)])
        assert secrets.redact_content(f"a {value} b") == f"a {MASK} b"


@pytest.mark.parametrize(
    ("name", "value"), assignments("DB_PASSWORD=Tr0ub4dor&3 SMTP_PASS=hunter2024 ACME_API_KEY=plain-key-1")
)
def test_a_chosen_password_or_an_api_key_need_not_look_generated(name, value):
    (secrets := Secrets()).keep_named([(name, value)])
    assert secrets.redact_content(f"a {value} b") == f"a {MASK} b"


def test_a_key_in_a_list_of_a_body_is_known_and_the_ids_beside_it_are_not(make_web):
    source = {"parameters": {"authentication": {"key": "in-a-list-7"}, "stores": [f"vs_{RANDOM}"]}}
    web = make_web(models={"m": {"body": {"data_sources": [source]}}})
    assert web.redact(f"in-a-list-7 vs_{RANDOM}") == f"{MASK} vs_{RANDOM}"


def test_the_keys_in_the_settings_are_known_before_their_first_use(make_web, monkeypatch):
    monkeypatch.setenv("ONE", "of-a-model-1\n")
    monkeypatch.setenv("TWO", "of-a-client-2")
    monkeypatch.setenv("DATABASE_URL", "postgres://me:in-a-url-3@db/x")
    headers = {"Helicone-Auth": "Bearer in-a-header-4", "Cookie": f"a=b; sid={RANDOM}", "X-Title": "my-app-1"}
    web = make_web(
        models={
            "m": {"api_key_env": "ONE", "headers": headers, "body": {"user": {"api_key": "in-a-body-5"}}}
        },
        server={"keys": {"a": {"api_key_env": "TWO"}, "b": {"api_key": "of-a-client-6"}}},
    )
    said = f"of-a-model-1 of-a-client-2 in-a-url-3 in-a-header-4 in-a-body-5 of-a-client-6 {RANDOM} my-app-1"
    assert web.redact(said).split() == [MASK] * 7 + ["my-app-1"]


SPELLINGS = [
    KEY,
    quote(KEY, safe=""),
    quote(KEY).lower().replace("z", "Z"),
    KEY.replace("/", r"\/"),
    "".join(f"\\u{ord(each):04x}" for each in KEY),
    json.dumps(KEY.replace("+", r"\u002B"))[1:-1],
]


@pytest.mark.parametrize("spelled", SPELLINGS)
def test_an_escaped_key_is_masked_and_its_surroundings_are_not(spelled):
    assert knowing(KEY).redact_content(rf"a%20b \/ {spelled} 100%") == rf"a%20b \/ {MASK} 100%"


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*SPELLINGS, f"{KEY}-longer", "Zs-other-7", "sk-9", "s", " ", "%", "%2", "茶"])),
    st.lists(st.integers(0, 12), max_size=80),
)
def test_a_stream_adds_up_to_the_masked_whole_wherever_it_is_cut(words, sizes):
    secrets, text = knowing(KEY, f"{KEY}-longer", "Zs-other-7"), "".join(words)
    pieces, rest = [], text
    for size in sizes:
        pieces, rest = [*pieces, rest[:size]], rest[size:]
    pieces.append(rest)
    mask, whole = secrets.stream(), secrets.redact_content(text)
    assert "".join(map(mask.feed, pieces)) + mask.flush() == whole == "".join(secrets.redact_pieces(pieces))
    assert shifted(len(text), secrets.find(text)) == len(whole)
    assert KEY not in whole


def test_only_what_could_begin_a_key_waits():
    mask = knowing(KEY).stream()
    assert [mask.feed(each) for each in ("Green", " teas", "k-", "x", " sk")] == [
        "Green",
        " tea",
        "",
        "sk-x",
        " ",
    ]
    assert mask.flush() == "sk"
    assert mask.feed(KEY[2:] + ".") == f"{MASK}."


def test_a_mask_is_restored_only_for_its_origin():
    masked = knowing(KEY).redact_content(f"I saw {KEY}.", "claude")
    assert KEY not in masked
    assert knowing(KEY).restore(masked, "claude") == f"I saw {KEY}."
    assert knowing(KEY).restore(masked, "another") == masked
