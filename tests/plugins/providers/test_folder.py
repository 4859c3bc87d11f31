"""Searching a folder, keeping up with it, and opening nothing outside it."""

import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given, strategies as st

from groundwire import ConfigError, DeadlineExceeded, Document, GroundwireError, PolicyRefused, ProviderError
from groundwire._runtime.readers import ReaderChain
from groundwire.plugin import terms
from groundwire_plugins.providers.folder import files, index, parts
from groundwire_plugins.providers.folder.parts import make_parts
from tests.support.pdfs import pdf, scanned_pdf

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes or fork")
FILLER = "Nothing of note happens in this sentence, which only takes up room.\n\n"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "notes").mkdir()
    return (tmp_path / "notes").resolve()


@pytest.fixture
def web(root, make_web):
    return make_web(providers={"folder": {"path": root}})


def write(root, contents):
    for name, body in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(body if isinstance(body, bytes) else body.encode())


def settle():
    """Let the files' stamps become old enough to be trusted."""
    time.sleep(0.05)


def found(web, query, **options):
    return [hit.url.rpartition("/")[2] for hit in web.search(query, **options)]


@pytest.fixture
def reads(monkeypatch):
    """Note each file that is read for the index; one named slow.pdf waits for `reads.release`."""

    class Reads(list):
        release = threading.Event()

    def read(chain, body, url, **options):
        names.append(url.rpartition("/")[2])
        if url.endswith("slow.pdf"):
            names.release.wait(60)
        return real(chain, body, url, **options)

    names, real = Reads(), ReaderChain.read
    monkeypatch.setattr(ReaderChain, "read", read)
    yield names
    names.release.set()


def test_every_format_is_searched_and_opened(root, web):
    write(
        root,
        {
            "a.HTML": "<title>Walrus</title><p>The walrus has tusks.</p><script>var narwhal</script>",
            "deep/er/b c#.md": "---\ntitle: Otter\ndate: 2024-03-05\n---\nThe otter floats.",
            "c.txt": "The narwhal’s café.".encode("utf-16"),
            "d.pdf": pdf("Cover", "The manatee grazes.", title="Manatee"),
            "e.py": "walrus = otter = narwhal = manatee",
        },
    )
    for query, title in {
        "walrus": "Walrus",
        "otter": "Otter",
        "narwhal": "c.txt",
        "manatee": "Manatee",
    }.items():
        [hit] = web.search(query)
        assert (hit.title, hit.search_provider) == (title, "folder")
        assert query in hit.snippet
        assert query in web.fetch(hit.url).content
    assert web.search("otter")[0].published_at.year == 2024
    assert found(web, "otter", freshness_days=7) == []


def test_a_question_finds_its_subject_and_not_its_grammar(root, web):
    write(
        root,
        {
            "chat.txt": "How do I do it? What is it that I do? How?",
            "keys.txt": "Rotating a key takes one command.",
            "other.txt": "The key of C major.",
        },
    )
    assert found(web, "How do I rotate the keys?") == ["keys.txt", "other.txt"]
    assert found(web, "what is a zebra") == []
    assert found(web, "how do I") == ["chat.txt"]


@pytest.mark.parametrize(
    ("query", "better", "worse"),
    [
        ("tides", "# Tides\n\nOf the moon and the sea.", "# Moon\n\nOf tides, tides and the sea."),
        ("rate limit", "The rate limit is ten.", "The limit is ten rate."),
        ("internet", "The internet is large.", "International, internal."),
        ("moon sea", f"{FILLER * 40}The sea and its moon.", f"The moon.\n\n{FILLER * 40}The sea."),
    ],
    ids=["title", "phrase", "whole word", "together"],
)
def test_what_ranks_higher(root, web, query, better, worse):
    write(root, {"b.md": better, "a.md": worse})
    assert found(web, query) == ["b.md", "a.md"]


def test_any_language(root, web):
    write(
        root,
        {
            "zh.md": "# 指南\n\n缓存的过期时间是一小时，可用Redis保存。",
            "cat.txt": "猫是肉食动物，体重很小，数量很多。".encode("gbk"),
            "ja.txt": "東京タワーの高さは333メートルです。",
            "ru.txt": "Приливы вызваны притяжением Луны.",
            "de.txt": "Die Größe der Straße",
        },
    )
    expected = {
        "缓存多久过期？": ["zh.md"],
        "redis": ["zh.md"],
        "猫": ["cat.txt"],
        "量子计算": [],
        "タワー": ["ja.txt"],
        "прилив": ["ru.txt"],
        "STRASSE": ["de.txt"],
    }
    assert {query: found(web, query) for query in expected} == expected


def test_the_snippet_is_the_best_passage_under_its_headings_without_link_targets(root, web):
    passage = (
        "## Retries\n\nSet **`max_tries`** as [the guide](https://example.com/a_(b)) says: `a*b*c`, 2*3*4."
    )
    write(root, {"a.md": f"# Manual\n\n{FILLER * 50}{passage}\n\n<!-- unseen -->\n\n{FILLER * 50}"})
    assert web.search("retries")[0].snippet.startswith(
        "# Manual\n[…]\n## Retries\n\nSet **`max_tries`** as the guide says: `a*b*c`, 2*3*4."
    )
    assert found(web, "unseen example") == []


def test_text_outside_the_main_content_is_found_last():
    [entry] = make_parts("a.html", Document(content="Body", visible_text="Menu\nBody"), is_markdown=True)
    assert (entry.main_terms.split(), entry.side_terms.split()) == (terms("Body"), ["menu"])


@given(st.lists(st.sampled_from([*"`*_[]()#|\\\n a", "```\n", "# ", "<!--", "-->", "\n\n", FILLER * 20])))
def test_no_markup_hides_the_words_around_it(bits):
    document = Document(content="start\n\n" + "".join(bits) + "\n\nfinal")
    indexed = "".join(part.main_terms for part in make_parts("a.md", document, is_markdown=True)).split()
    assert {"start", "final"} <= set(indexed)


@pytest.mark.parametrize(
    "query", ['"', "a* OR (b NEAR", "title:x -y ^z", "?!", "'; DROP TABLE files; --", "q " * 900]
)
def test_a_query_is_never_syntax(root, web, query):
    write(root, {"note.txt": "harbour"})
    assert found(web, query) == []
    assert found(web, f"harbour {query}") == ["note.txt"]


def test_a_search_right_after_a_change_sees_it(root, web):
    assert "holds no" in web.search("anything").notes[0]
    for number in range(5):
        write(root, {"a.txt": f"word{number}"})
        os.utime(root / "a.txt", (1, 1.5))
        assert (found(web, f"word{number}"), found(web, f"word{number - 1}")) == (["a.txt"], [])
    (root / "a.txt").rename(root / "b.txt")
    assert found(web, "word4") == ["b.txt"]
    (root / "b.txt").unlink()
    assert found(web, "word4") == []


def test_only_changed_files_are_read_again_even_by_another_web(root, web, make_web, reads):
    write(root, {"a.txt": "alpha", "b.txt": "beta"})
    settle()
    web.search("alpha")
    write(root, {"b.txt": "gamma"})
    assert found(make_web(providers={"folder": {"path": root}}), "alpha gamma") == ["a.txt", "b.txt"]
    assert sorted(reads) == ["a.txt", "b.txt", "b.txt"]


def test_unreadable_files_are_told_each_time(root, web):
    write(
        root, {"good.txt": "alpha", "scan.pdf": scanned_pdf(), "junk.txt": bytes(range(256)), "empty.md": ""}
    )
    for _ in range(2):
        results = web.search("alpha")
        [note] = results.notes
        assert len(results) == 1
        assert all(words in note for words in ("2 in all", "junk.txt", "scan.pdf", "scanned"))


def eventually(look):
    for _ in range(200):
        with suppress(GroundwireError):
            if seen := look():
                return seen
    pytest.fail("It never came to pass.")


def test_indexing_that_outlasts_the_wait_says_so_and_goes_on(root, make_web, reads):
    write(root, {"a.txt": "alpha", "slow.pdf": pdf("beta")})
    settle()
    web = make_web(providers={"folder": {"path": root, "wait": 0.2}})
    eventually(lambda: "1 of 2 files" in web.search("alpha").notes[0])
    with pytest.raises(ProviderError, match="still being indexed"):
        web.search("beta")
    reads.release.set()
    assert eventually(lambda: found(web, "beta")) == ["slow.pdf"]
    assert reads == ["a.txt", "slow.pdf"]


def test_progress_outlives_a_timeout_and_its_web(root, make_web, reads):
    write(root, {"a.txt": "alpha", "slow.pdf": pdf("beta")})
    settle()
    hurried = make_web(providers={"folder": {"path": root}}, search={"timeout": 1})

    def is_halfway():
        with suppress(ProviderError, DeadlineExceeded):
            return "1 of 2 files" in hurried.search("alpha").notes[0]

    eventually(is_halfway)
    hurried.close()
    reads.release.set()
    assert len(make_web(providers={"folder": {"path": root}}).search("alpha beta")) == 2
    assert reads.count("a.txt") == 1


@pytest.mark.parametrize("harm", ["delete", "corrupt", "block"])
def test_the_index_is_disposable(root, web, harm):
    write(root, {"a.txt": "alpha"})
    web.search("alpha")
    web.close()
    [path] = (web.home / "folders").glob("*.sqlite")
    path.unlink()
    if harm == "corrupt":
        path.write_bytes(b"junk" * 5000)
    elif harm == "block":
        path.mkdir()
    assert found(web, "alpha") == ["a.txt"]


def test_threads_and_processes_share_one_index(root, web):
    write(root, {f"{number}.txt": f"common word{number}" for number in range(200)})
    command = [sys.executable, "-m", "groundwire_cli", "search", "--json", "--folder", root, "word7"]
    others = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    with ThreadPoolExecutor(8) as pool:
        firsts = pool.map(lambda number: found(web, f"common word{number}")[0], range(40))
        assert list(firsts) == [f"{number}.txt" for number in range(40)]
    for other in others:
        assert [hit["title"] for hit in json.loads(other.communicate()[0])["results"]] == ["7.txt"]


@posix_only
def test_a_forked_child_searches(root, web):
    write(root, {"a.txt": "alpha"})
    web.search("alpha")
    if (child := os.fork()) == 0:
        try:
            write(root, {"b.txt": "beta"})
            os._exit(found(web, "beta") != ["b.txt"])
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert found(web, "alpha beta") == ["a.txt", "b.txt"]


@posix_only
def test_nothing_but_its_hits_is_searched_or_opened(root, web):
    secrets = ["../out.txt", "../notes-2/in.txt", ".hidden.txt", ".git/a.txt", "key.pem", "sub/.env"]
    write(root, {"a.txt": "public"} | dict.fromkeys(secrets, "secret"))
    (root / "link.txt").symlink_to(root.parent / "out.txt")
    (root / "inner.txt").symlink_to(root / "key.pem")
    (root / "up").symlink_to(root.parent)
    (root / "dir.txt").mkdir()
    os.mkfifo(root / "pipe.txt")
    assert found(web, "secret") == []
    names = [
        *secrets,
        *["link.txt", "inner.txt", "up/out.txt", "up/notes/a.txt", "pipe.txt", "dir.txt", "missing.txt"],
        *["%2e%2e/out.txt", "..%2fout.txt", "%252e%252e/out.txt", "..\\out.txt", "%2ehidden.txt"],
        *["key.pem%00.txt", "key.pem#.txt", "key.pem?.txt", "sub/../../out.txt", f"{root.parent}/out.txt"],
    ]
    urls = [f"{root.as_uri()}/{name}" for name in names]
    urls += [f"file://localhost{root}/a.txt", f"file://{root.parent}/out.txt", f"{root.as_uri()}-2/in.txt"]
    for url in urls:
        with pytest.raises(GroundwireError):
            web.fetch(url)
    assert web.fetch(f"{root.as_uri()}/a.txt").content == "public"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8(root, web):
    write(root, {os.fsdecode(b"caf\xe9.txt"): "alpha", os.fsdecode(b"\xff.pdf"): "%PDF-1.4"})
    results = web.search("alpha")
    assert web.fetch(results[0].url).content == "alpha"
    assert "?.pdf" in results.notes[0]


def test_a_file_past_the_limit_is_told(root, web, monkeypatch):
    monkeypatch.setattr(files, "_MOST_BYTES", 10)
    write(root, {"big.txt": "alpha " * 10})
    assert "larger than" in web.search("alpha").notes[0]


@pytest.mark.parametrize(("name", "words"), [("absent", "does not exist"), ("a.txt", "is not a folder")])
def test_a_missing_folder_is_a_config_error(root, make_web, name, words):
    write(root, {"a.txt": "alpha"})
    with pytest.raises(ConfigError, match=words):
        make_web(providers={"folder": {"path": root / name}}).search("alpha")


def test_the_path_is_required(make_web):
    with pytest.raises(ConfigError, match=r"providers\.folder\.path"):
        make_web(providers=["folder"]).search("alpha")


@pytest.mark.parametrize(
    ("name", "layout"),
    [("a.txt", "{}"), ("a.md", "Run:\n\n```py\n{}\n```\n"), ("a.md", "# Run\n\n~~~\n{}\n~~~")],
)
def test_a_snippet_keeps_its_code_and_its_lines(root, web, name, layout):
    code = '# ferry\ndef f(*a, **b):\n    return a[0](b), "<b>&amp;</b>"'
    write(root, {name: layout.format(code)})
    assert code in web.search("ferry")[0].snippet


def test_a_snippet_keeps_lists_tables_and_indented_code(root, web):
    text = "Ferry:\n\n- one\n  - two\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n    x[0](*y*)"
    write(root, {"a.md": text})
    assert web.search("ferry")[0].snippet == text


def test_old_files_do_not_crowd_out_those_that_a_freshness_filter_keeps(root, web):
    write(root, {f"ferry{number}.md": "---\ndate: 2001-01-01\n---\n# Ferry" for number in range(60)})
    write(root, {"new.md": f"{FILLER * 9}A ferry."})
    assert found(web, "ferry", freshness_days=7) == ["new.md"]


def offered(web, root, names):
    """Return which of the files, each of which holds "ferry", are found. Just those must open."""
    hits = {hit.url.removeprefix(f"{root.as_uri()}/") for hit in web.search("ferry", count=100)}
    for name in names:
        if name in hits:
            assert web.fetch((root / name).as_uri()).content == "ferry"
        else:
            with pytest.raises(PolicyRefused):
                web.fetch((root / name).as_uri())
    return hits


def test_ignored_files_and_dependencies_are_neither_searched_nor_opened(root, web):
    own = ["a.md", "keep.txt", "sub/top.md", "sub/own.txt", "vendor/terms.md", "env/notes.md", "again.txt"]
    others = [
        "b.txt",
        "top.md",
        "sub/b.md",
        "build/keep.txt",
        "c.md",
        "d.md",
        "e.md",
        "x/node_modules/a/a.md",
    ]
    others += ["py/lib/a.md", "go/vendor/a.md", "target/a.md"]
    write(root, dict.fromkeys(own + others, "ferry"))
    rules = {
        ".gitignore": "\ufeff*.txt\r\n!keep.txt\r\n/top.md\nbuild/\n\\\n[z-a]\n!\n",
        "sub/.gitignore": "b.md\n!own.txt",
        ".ignore": "c.md\n!again.txt",
        ".git/info/exclude": "d.md",
        ".git/config": "[core]\n\texcludesFile = ../mine",
        "../mine": "e.md",
    }
    write(root, rules | dict.fromkeys(["py/pyvenv.cfg", "go/vendor/modules.txt", "target/CACHEDIR.TAG"], ""))
    assert offered(web, root, own + others) == set(own)


@pytest.mark.parametrize("rule", ["", "notes/", "/notes", "notes/*\n!notes/.keep", "notes/**", "*", "*/"])
def test_the_repositorys_rules_hold_in_a_named_folder_even_if_they_ignore_it(root, web, rule):
    names = ["a.md", "sub/b.md", "secret.md", "sub/c.txt"]
    write(
        root,
        dict.fromkeys(names, "ferry") | {"../.git/HEAD": "", "../.gitignore": f"{rule}\nsecret.md\n*.txt"},
    )
    assert offered(web, root, names) == {"a.md", "sub/b.md"}


@pytest.mark.parametrize("rule", ["notes/*\n!notes/a.md", "*\n!*/\n!a.md"])
def test_a_list_of_exceptions_above_the_folder_holds(root, web, rule):
    write(root, {"a.md": "ferry", "b.md": "ferry", "../.git/HEAD": "", "../.gitignore": rule})
    assert offered(web, root, ["a.md", "b.md"]) == {"a.md"}


def test_rules_above_count_only_within_a_repository_which_may_be_a_worktree(root, web):
    write(root, {"a.md": "ferry", "b.md": "ferry", "../.gitignore": "a.md"})
    assert offered(web, root, []) == {"a.md", "b.md"}
    links = {".git": "gitdir: ../git/trees/one\n", "../git/trees/one/commondir": "../..\n"}
    write(root, links | {"../git/info/exclude": "b.md", "../.git/HEAD": ""})
    assert offered(web, root, ["a.md", "b.md"]) == {"a.md"}


def test_a_file_that_becomes_ignored_leaves_the_index(root, web):
    write(root, {"a.txt": "ferry Sesame!", "b.txt": bytes(range(256))})
    assert found(web, "ferry") == ["a.txt"]
    write(root, {".gitignore": "*.txt"})
    results = web.search("ferry")
    assert not results
    assert "b.txt" not in results.text
    web.close()
    assert not any(b"Sesame!" in path.read_bytes() for path in (web.home / "folders").iterdir())


def test_a_file_ignored_while_indexing_goes_on_is_not_shown(root, make_web, reads):
    write(root, {"a.txt": "ferry", "b.txt": "ferry", "slow.pdf": pdf("beta")})
    web = make_web(providers={"folder": {"path": root, "wait": 0.2}})
    eventually(lambda: len(found(web, "ferry")) == 2)
    write(root, {".gitignore": "a.txt"})
    assert found(web, "ferry") == ["b.txt"]
    reads.release.set()


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_what_is_listed_is_what_git_lists(root, monkeypatch):
    for variable in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(root.parent))
    folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/", "a/x.md/"]
    names = [folder + name for folder in folders for name in ("x.txt", "y.md", "x y.md")]
    write(root, dict.fromkeys(names, ""))
    subprocess.run(["git", "init", "-q", root], check=True)
    chance, words = random.Random(0), ["a", "b", "*", "**", "*.md", "x.*", "?", "[xy].md", "x y.md", "[!a]"]

    def line():
        path = "/".join(chance.choices(words, k=chance.choice([1, 1, 2, 3])))
        return chance.choice(["", "", "/", "!", "!/"]) + path + chance.choice(["", "", "/", " "])

    for _ in range(150):
        places = (".gitignore", "a/.gitignore", "a/b/.gitignore", ".git/info/exclude")
        rules = {place: "\n".join(line() for _ in range(chance.randrange(4))) for place in places}
        write(root, rules)
        listed = subprocess.check_output(
            ["git", "ls-files", "-oz", "--exclude-standard"], cwd=root, text=True
        )
        assert set(files.list_files(root, [".md", ".txt"]).files) == set(listed.split("\0")) & set(names), (
            rules
        )


LONG_FILES = {
    "lines.txt": lambda words: "\r\n".join(f"\x1b[32m{word}\x1b[0m ok" for word in words).encode("utf-16"),
    "line.txt": lambda words: ",".join(words),
    "han.txt": lambda words: "潮汐发电的原理。".join(words).encode("gbk"),
    "json.txt": lambda words: json.dumps([{"name": f"é {word} é"} for word in words]),
    "code.md": lambda words: "---\ntitle: T\n---\n```\n" + "\n".join(f"<!-- {word} -->" for word in words),
    "page.html": lambda words: "<html><body>" + "".join(f"<p>{word} is here.</p>" for word in words),
}


@pytest.mark.parametrize("name", LONG_FILES)
def test_a_long_file_loses_no_word_where_it_is_cut(root, web, monkeypatch, name):
    monkeypatch.setattr(parts, "_SLICE", 700)
    monkeypatch.setattr(parts, "_LONGEST_PART", 300)
    words = [f"w{number}x" for number in range(250)]
    write(root, {name: LONG_FILES[name](words), "other.txt": "w0x"})
    settle()
    assert sorted(found(web, " ".join(words[:60]))) == sorted([name, "other.txt"])
    for word in words[1:]:
        [hit] = web.search(word)
        assert word in hit.snippet
        assert "\\u" not in hit.snippet
    (root / name).unlink()
    assert found(web, " ".join(words[::5])) == ["other.txt"]


def test_a_long_file_is_finished_after_its_indexing_was_cut_short(root, make_web, monkeypatch):
    monkeypatch.setattr(parts, "_LONGEST_PART", 300)
    write(root, {"a.txt": f"alpha\n\n{FILLER * 30}omega"})
    settle()
    with monkeypatch.context() as patch:
        patch.setattr(index, "keep", lambda steps, db, keep=index.keep: keep(steps[:2], db))
        assert found(make_web(providers={"folder": {"path": root}}), "omega") == []
    assert found(make_web(providers={"folder": {"path": root}}), "omega") == ["a.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_memory_grows_by_a_few_times_a_files_size(root):
    script = (
        "import sys, groundwire; groundwire.Web(providers={'folder': {'path': sys.argv[1], 'wait': 300}})"
        ".search('ferry')[0]; print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
    )
    peaks = []
    for lines in (60_000, 400_000):
        write(root, {"a.txt": "".join(f"GET /item/{number:09} ferry ok\n" for number in range(lines))})
        peaks.append(int(subprocess.check_output([sys.executable, "-c", script, root])) * 1024)
    assert peaks[1] - peaks[0] < 5 * (root / "a.txt").stat().st_size
