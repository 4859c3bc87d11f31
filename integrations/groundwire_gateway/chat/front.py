"""`POST /v1/chat/completions`."""

from itertools import takewhile

import attrs

from groundwire import InvalidRequest
from groundwire.history import Request
from groundwire_gateway.chat.history import Transcript
from groundwire_gateway.chat.options import HINTS, ChatBody, flattened, read_options
from groundwire_gateway.chat.writer import ChatWriter
from groundwire_gateway.exchange import Exchange, not_carried, other_fields, reading
from groundwire_gateway.hosting.loop import HostedLoop, Rules
from groundwire_gateway.hosting.tools import HostedTools
from groundwire_gateway.relaying.relay import Passthrough
from groundwire_gateway.responses.client_tools import ClientTools
from groundwire_gateway.responses.options import rounds_at
from groundwire_gateway.vendor_storage import admit


async def create(exchange: Exchange) -> object:
    """Answer a request, or pass it through."""
    body, model = await admit(exchange, "chat")
    searches = model.settings.search or "web_search_options" in body
    transcript = Transcript(exchange, body)
    with reading("messages"):
        await transcript.find_replies()
    if model.protocol == "chat" and not searches and not transcript.previous:
        await Passthrough(exchange, model, body).run()
        return None

    options, settings = read_options(body), exchange.web.settings
    with reading("tools"):
        for kind in {tool["type"] for tool in options.tools} - {"function", "custom"}:
            raise not_carried(f"the tool type {kind!r} (search is asked for by web_search_options)", model)
        tools = ClientTools(map(flattened, options.tools), model)
    with reading("tool_choice"):
        chosen = options.tool_choice
        choice = tools.choose(chosen if isinstance(chosen, str) else flattened(chosen), None)
    with reading("messages"):
        history = transcript.history(model)
    known = history.given_text() if settings.fetch.known_urls_only else None
    system = [each.text for each in takewhile(lambda each: each.role == "system", history.messages)]
    del history.messages[: len(system)]
    if not history.messages:
        raise InvalidRequest("messages: give the model something to answer.")

    offers = options.search_tool.offers(settings, known) if searches else {}
    request = Request(
        messages=(),
        system="\n\n".join(system),
        tools=tools.specs,
        strict_tools=tools.strict,
        tool_choice=choice,
        parallel_tool_calls=options.parallel_tool_calls,
        effort=options.reasoning_effort,
        temperature=options.temperature,
        top_p=options.top_p,
        stop=[options.stop] if isinstance(options.stop, str) else options.stop,
        output_format=options.output_format,
        extra=other_fields(body, ChatBody, HINTS, model, "chat"),
    )
    # A remark before a search would spoil an answer that must be JSON.
    is_json = searches and request.output_format is not None
    writer = ChatWriter(exchange, options, history.evidence, tools, transcript, only_last_text=is_json)
    hosted = HostedTools(writer.conversation, offers, [spec.name for spec in tools.specs])
    limit = options.max_completion_tokens or options.max_tokens
    rules = Rules(rounds=rounds_at(options.reasoning_effort), total_tokens=limit)
    loop = _UntilClientCall if choice == "required" and tools.specs else HostedLoop
    return await loop(model, request, history, hosted, rules, writer).run()


class _UntilClientCall(HostedLoop):
    """The client sees no search, so one does not count as the call that it requires."""

    def next_request(self) -> Request:
        request = super().next_request()
        return attrs.evolve(request, tool_choice="required") if request.tool_choice == "auto" else request
