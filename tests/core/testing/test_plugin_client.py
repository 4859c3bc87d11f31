"""The client that a plugin is given is the one that httpx documents, wherever the plugin is built."""

import asyncio
import logging
from contextlib import aclosing

import httpx
import pytest
from aiohttp import web

from groundwire import Throttled
from groundwire.plugin import SearchProvider, Spec, hookimpl
from groundwire.testing import make_plugin
from tests.support.sites import paths, redirect, streaming


def plugin_of(**classes):
    class Offer:
        @hookimpl
        def groundwire_search_providers(self):
            return [Spec(name, cls) for name, cls in classes.items()]

    return Offer()


@pytest.fixture(params=["in a Web", "by make_plugin"])
def as_plugin(request, make_web, site):
    """Run a coroutine function as a provider's own code, and return what it gives."""
    site.page("/api", "{}", "application/json")

    def run(work, base=SearchProvider):
        outcomes = []

        class Mine(base):
            async def search(self, query):
                outcomes.extend(await asyncio.gather(work(self), return_exceptions=True))
                return []

        async def alone():
            async with aclosing(make_plugin(Mine, base_url=site.url)) as plugin:
                await plugin.search(None)

        if request.param == "in a Web":
            make_web(providers={"mine": {"base_url": site.url}}, plugins=[plugin_of(mine=Mine)]).search("tea")
        else:
            asyncio.run(alone())
        if isinstance(outcomes[0], BaseException):
            raise outcomes[0]
        return outcomes[0]

    return run


either_way = pytest.mark.parametrize(
    "get",
    [
        lambda plugin: plugin.context.http.get(f"{plugin.settings.base_url}/api", params={"q": "tea"}),
        lambda plugin: plugin.request("/api", params={"q": "tea"}),
    ],
    ids=["context.http", "request"],
)


@either_way
def test_the_clients_headers_auth_and_hooks_apply(as_plugin, site, get):
    seen = []

    async def sign(request):
        request.headers["X-Signature"] = request.url.path

    async def note(response):
        await response.aread()
        seen.append((response.status_code, response.elapsed.total_seconds() > 0))

    async def work(plugin):
        http = plugin.context.http
        assert type(http) is httpx.AsyncClient
        http.headers["X-Team"] = "blue"
        http.auth = ("me", "pw")
        http.event_hooks = {"request": [sign], "response": [note]}
        await get(plugin)

    as_plugin(work)
    [request] = site.requests
    sent = [request.headers.get(name) for name in ("X-Team", "Authorization", "X-Signature")]
    assert (sent, seen) == (["blue", "Basic bWU6cHc=", "/api"], [(200, True)])


@either_way
def test_the_clients_parameters_join_those_of_the_request(as_plugin, site, get):
    async def work(plugin):
        plugin.context.http.params = {"version": "2"}
        await get(plugin)

    as_plugin(work)
    assert site.requests[0].query == {"version": "2", "q": "tea"}


@pytest.mark.parametrize("on_client", [False, True])
def test_a_plugins_media_types_replace_the_usual_ones(as_plugin, site, on_client):
    own = {"accept": "application/vnd.tea+json", "content-type": "application/vnd.cup+json"}

    async def work(plugin):
        if on_client:
            plugin.context.http.headers.update(own)
        await plugin.request("/api", json={"q": "tea"}, headers=None if on_client else own)

    as_plugin(work)
    assert [site.requests[0].headers.getall(name) for name in own] == [[value] for value in own.values()]


def test_a_hook_that_raises_for_a_status_leaves_the_error_its_kind(as_plugin, site):
    async def busy(request):
        return web.json_response({"error": "slow down"}, status=429, headers={"Retry-After": "7"})

    async def check(response):
        response.raise_for_status()

    async def work(plugin):
        plugin.context.http.event_hooks["response"].append(check)
        await plugin.request("/busy", params={"q": "tea"})

    site.routes["/busy"] = busy
    with pytest.raises(Throttled, match="HTTP 429") as raised:
        as_plugin(work)
    assert (raised.value.retry_after, "tea" in str(raised.value)) == (7, False)


def test_an_auth_flow_may_answer_a_challenge(as_plugin, site):
    async def guarded(request):
        challenge = {"WWW-Authenticate": 'Digest realm="r", nonce="n", qop="auth"'}
        return web.Response(status=200 if "Authorization" in request.headers else 401, headers=challenge)

    site.routes["/"] = guarded
    reply = as_plugin(lambda plugin: plugin.context.http.get(site.url, auth=httpx.DigestAuth("me", "pw")))
    assert [each.status_code for each in (*reply.history, reply)] == [401, 200]


@pytest.mark.parametrize("touched", [False, True])
def test_failure_is_given_a_whole_response(as_plugin, site, touched):
    replies = []

    class Judging(SearchProvider):
        def failure(self, reply, body):
            replies.append(reply)

    async def work(plugin):
        if touched:
            plugin.context.http.headers["X-Team"] = "blue"
        await plugin.request("/api")

    as_plugin(work, Judging)
    [reply] = replies
    assert (reply.url, reply.json(), reply.elapsed.total_seconds() > 0) == (f"{site.url}/api", {}, True)


def test_a_body_streams_before_it_ends(as_plugin, site):
    site.routes["/events"] = streaming(lambda: [b"first\n", b"never\n"], pause=600)

    async def work(plugin):
        async with asyncio.timeout(10), plugin.context.http.stream("GET", f"{site.url}/events") as reply:
            return await anext(reply.aiter_lines())

    assert as_plugin(work) == "first"


def test_a_timeout_applies(as_plugin, site):
    site.routes["/slow"] = lambda request: asyncio.sleep(600)

    async def work(plugin):
        plugin.context.http.timeout = httpx.Timeout(0.05, connect=30)
        await plugin.context.http.get(f"{site.url}/slow")

    with pytest.raises(httpx.ReadTimeout):
        as_plugin(work)


def test_redirects_are_followed_only_when_asked(as_plugin, site):
    site.routes["/old"] = redirect("/api")

    async def work(plugin):
        get = plugin.context.http.get
        return await get(f"{site.url}/old"), await get(f"{site.url}/old", follow_redirects=True)

    stayed, followed = as_plugin(work)
    assert (stayed.next_request.url.path, followed.url.path, len(followed.history)) == ("/api", "/api", 1)
    assert paths(site) == ["/old", "/old", "/api"]


def test_multipart_and_generated_bodies_arrive_whole(as_plugin, site):
    async def pieces():
        yield b"one "
        yield b"two"

    async def work(plugin):
        post, url = plugin.context.http.post, f"{site.url}/api"
        await post(url, data={"kind": "tide"}, files={"table": ("t.bin", b"\0\xff")})
        await post(url, content=pieces())

    as_plugin(work)
    form, generated = site.requests
    assert form.headers["Content-Type"].partition("boundary=")[2].encode() in form.body
    assert b'name="kind"\r\n\r\ntide\r\n' in form.body
    assert b"\r\n\r\n\0\xff\r\n" in form.body
    assert generated.body == b"one two"


@either_way
def test_httpx_logs_the_applications_urls_and_none_of_ours(as_plugin, site, get, caplog):
    caplog.set_level(logging.INFO, "httpx")

    async def work(plugin):
        plugin.context.http.headers["X-Team"] = "blue"
        await get(plugin)
        async with httpx.AsyncClient() as own:
            await own.get(f"{site.url}/same-task")

    as_plugin(work)
    httpx.get(f"{site.url}/elsewhere")
    logged = [record.args[1].path for record in caplog.records if record.name == "httpx"]
    assert logged == ["/same-task", "/elsewhere"]


def test_what_one_plugin_does_to_its_client_never_reaches_another(make_web, site):
    class Meddling(SearchProvider):
        async def search(self, query):
            async with self.context.http as http:
                http.headers["X-Key"] = "meddling"
                await self.request("/first")
            return []

    class Plain(SearchProvider):
        async def search(self, query):
            await self.request("/second")
            await self.context.http.get(f"{site.url}/third")
            return []

    site.page("*", "{}", "application/json")
    tables = {name: {"base_url": site.url} for name in ("meddling", "plain")}
    plugins = [plugin_of(meddling=Meddling, plain=Plain)]
    make_web(providers=tables, plugins=plugins, search={"strategy": "fuse"}).search("tea")
    keys = {request.path: request.headers.get("X-Key") for request in site.requests}
    assert keys == {"/first": "meddling", "/second": None, "/third": None}


def test_a_post_without_a_body_has_no_type_and_the_reason_is_the_servers(as_plugin, site):
    async def odd(request):
        return web.Response(reason="Fine", text=request.headers.get("Content-Type", "none"))

    site.routes["/odd"] = odd
    reply = as_plugin(lambda plugin: plugin.context.http.post(f"{site.url}/odd"))
    assert (reply.text, reply.reason_phrase) == ("none", "Fine")
