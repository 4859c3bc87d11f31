"""`POST /v1/responses`."""

from functools import partial

import attrs

from groundwire import InvalidRequest
from groundwire.history import Json, ModelClient, Request
from groundwire_gateway.exchange import Exchange, checked, not_carried, other_fields, reading
from groundwire_gateway.hosting.loop import HostedLoop, Rules
from groundwire_gateway.hosting.tools import HostedTools, Kind, Offer
from groundwire_gateway.relaying.relay import Passthrough
from groundwire_gateway.responses import passthrough
from groundwire_gateway.responses.client_tools import ClientTools
from groundwire_gateway.responses.options import HINTS, ResponsesBody, SearchTool, is_search, rounds_at
from groundwire_gateway.responses.stored import dereferenced, items_before, stored_response
from groundwire_gateway.responses.writer import ResponseWriter
from groundwire_gateway.state.restoring import History, read_history
from groundwire_gateway.vendor_storage import admit

# These need the vendor to hold the response, which it does only if the request is passed through.
_ONLY_PASSED_THROUGH = ("background", "conversation")


async def create(exchange: Exchange) -> object:
    """Answer a request, or pass it through."""
    body, model = await admit(exchange, "responses")
    if await passthrough.passes_through(exchange, body, model):
        await Passthrough(exchange, model, body, partial(passthrough.keep, exchange, body, model)).run()
        return None

    options = checked(body, ResponsesBody)
    options = attrs.evolve(options, input=await dereferenced(exchange.memory, options.items))
    items = [*await items_before(exchange.memory, options.previous_response_id), *options.items]
    with reading("tools"):
        tools = ClientTools(options.tools, model)
    with reading("input"):
        history = await read_history(exchange, "responses", list(tools.as_functions(items)), model)
    if not history.messages:
        raise InvalidRequest("input: give the model something to answer.")

    writer = ResponseWriter(exchange, options, history.evidence, tools)
    with reading("tool_choice"):
        offers = _offers(exchange, options, history)
        hosted = HostedTools(writer.conversation, offers, [spec.name for spec in tools.specs])
        choice = tools.choose(options.tool_choice, hosted.names["web_search"] if offers else None)
    request = Request(
        messages=(),
        system=options.instructions or "",
        tools=tools.specs,
        strict_tools=tools.strict,
        tool_choice=choice,
        parallel_tool_calls=options.parallel_tool_calls,
        effort=options.effort,
        temperature=options.temperature,
        top_p=options.top_p,
        output_format=options.output_format,
        extra=_extra(body, options, model),
    )
    rules = Rules(
        rounds=rounds_at(options.effort),
        max_calls=options.max_tool_calls,
        total_tokens=options.max_output_tokens,
    )
    return await HostedLoop(model, request, history, hosted, rules, writer).run()


async def retrieve(exchange: Exchange) -> Json | None:
    """Return a stored response. One that is running in the background is asked of its model."""
    response_id = exchange.request.path_params["id"]
    stored = await stored_response(exchange.memory, response_id)
    model = next((each for each in exchange.upstreams.models.values() if each.origin == stored.origin), None)
    if model is None or not _is_running(stored.response):
        return stored.response

    async def keep(response: Json) -> None:
        if not _is_running(response):
            await passthrough.index_items(exchange.memory, response, model)
            await exchange.memory.store(response_id, attrs.evolve(stored, response=response))

    await Passthrough(exchange, model, {}, keep).run(f"/{response_id}")
    return None


def _is_running(response: Json) -> bool:
    return response.get("status") in ("queued", "in_progress")


def _offers(exchange: Exchange, options: ResponsesBody, history: History) -> dict[Kind, Offer]:
    choice, settings = options.tool_choice, exchange.web.settings
    if isinstance(choice, dict) and "tools" in choice and not any(map(is_search, choice["tools"])):
        return {}
    for place, tool in enumerate(options.tools):
        if is_search(tool):
            known = history.given_text() if settings.fetch.known_urls_only else None
            return checked(tool, SearchTool, f"tools[{place}]").offers(settings, known)
    return {}


def _extra(body: Json, options: ResponsesBody, model: ModelClient) -> Json:
    if lost := [name for name in _ONLY_PASSED_THROUGH if body.get(name)]:
        raise not_carried(repr(lost[0]), model)
    if "message.output_text.logprobs" in options.include:
        raise not_carried("'message.output_text.logprobs'", model)
    extra = other_fields(body, ResponsesBody, HINTS, model, "responses")
    if model.protocol == "responses":
        extra |= {name: body[name] for name in ("reasoning", "text") if body.get(name)}
    return extra
