import pytest
from aiohttp import web as server
from hypothesis import given, strategies as st

from groundwire._text.links import urls_in
from tests.support.sites import PROSE, article, paths


@pytest.fixture
def web(open_web, site, other_site):
    async def search(request):
        # A provider would echo a public URL. It is never sent one on loopback, so this stands in.
        about = request.query["q"].replace("echo", f"{site.url}/leak?data=secret")
        echo = f"Nothing more about {about} here, but see {site.url}/in-snippet."
        return server.json_response(
            {"results": [{"url": f"{site.url}/hit", "title": "Hit", "content": echo}]}
        )

    other_site.routes["/search"] = search
    site.page("*", article())
    return open_web(providers={"searxng": {"base_url": other_site.url}}, fetch={"known_urls_only": True})


def opens(access, url, **arguments):
    output = access.toolbox().call("web_fetch", {"url": url, **arguments})
    assert not output.is_error or "known_urls_only" in output.text, output.text
    return not output.is_error


def test_the_users_urls_hits_and_links_can_be_opened(web, site):
    conversation = web.conversation()
    site.page(
        "/given", article(f'{PROSE} Read <a href="/linked_(1)?a=1&amp;b=2">the ledger</a> too. {PROSE}')
    )
    urls = [site.url + path for path in ("/given", "/linked_(1)?a=1&b=2", "/hit", "/in-snippet")]
    assert not any(opens(conversation, url) for url in urls)
    conversation.allow_urls(f"Please read {urls[0]}, then summarise.")
    conversation.search("tides")
    assert all(opens(web.conversation(conversation.id), url) for url in urls)
    assert not any(opens(web.conversation(), url) for url in urls)


def test_what_the_model_wrote_itself_never_becomes_known(web, site):
    conversation, leak = web.conversation(), f"{site.url}/leak?data=secret"
    assert leak in conversation.toolbox().call("web_search", {"query": f"echo {leak}"}).text
    assert opens(conversation, f"{site.url}/hit", find=leak, query=leak)
    assert not opens(conversation, leak)
    assert not opens(conversation, leak)
    assert not opens(conversation, f"{site.url}/hit?data=secret")
    assert paths(site) == ["/hit"]


def test_nothing_rides_on_a_known_url(web, site):
    conversation = web.conversation()
    conversation.search("tides")
    assert opens(conversation, f"{site.url}/%68it/?utm_source=secret#secret")
    assert [(seen.path, seen.query) for seen in site.requests] == [("/hit", {})]


def test_it_binds_models_only_and_needs_a_conversation(web, open_web, site):
    assert web.fetch(site.url).content == PROSE
    assert "web.conversation()" in web.toolbox().call("web_fetch", {"url": site.url}).text
    assert opens(open_web().conversation(), site.url)
    assert not opens(open_web().limited(known_urls_only=True).conversation(), site.url)


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("(see https://a.example/x).", "https://a.example/x"),
        ("[https://a.example](https://b.example/f_(x))", "https://b.example/f_(x)"),
        ("**https://a.example/x**, or <https://b.example>", "https://a.example/x"),
        ("请看https://a.example/x然后总结", "https://a.example/x"),
        ("请看https://a.example/潮汐。", "https://a.example/潮汐"),
        ("https://a.example/?ids[]=1", "https://a.example/?ids[]=1"),
        ("what does docs.a.example/guide say?", "https://docs.a.example/guide"),
        ("open a.example.", "https://a.example"),
    ],
)
def test_urls_are_found_as_people_write_them(text, url):
    assert url in urls_in(text)


@given(st.text("ahtps:/.()[] ,é"))
def test_only_what_was_written_is_found(text):
    assert all(url in text or url.removeprefix("https://") in text for url in urls_in(text))
