"""Where `ask` begins, and its three ways of answering."""

from groundwire._ask import prompts
from groundwire._ask.answer import Answer, AskOptions, Limit
from groundwire._ask.research import Research
from groundwire._base.wording import suggestion
from groundwire._models.tool_loop import is_silent
from groundwire._types.exchange import Reply
from groundwire._types.options import checked, string
from groundwire.errors import InvalidRequest

Outcome = tuple[Reply, Limit | None]

_LONGEST_QUESTION = 1_000_000
_LONGEST_QUERY = 400
_SUB_QUESTIONS = 5
_QUICK_CHARS = 8000
_DEEP_CHARS = 14_000
_DEEP_PAGES = 20


def checked_options(question: str, model: str, mode: str, options: AskOptions) -> AskOptions:
    """Refuse a bad argument of `ask` before anything is spent."""
    if not string("question", question).strip():
        raise InvalidRequest("The question is empty. Say what to find out.")
    if len(question) > _LONGEST_QUESTION:
        raise InvalidRequest(f"A question may have at most {_LONGEST_QUESTION:,} characters.")
    if mode not in tuple(MODES):
        raise InvalidRequest(f"There is no mode {mode!r}. {suggestion(mode, MODES)}")
    string("model", model)
    return checked(AskOptions, options)


async def answer(research: Research, question: str, mode: str) -> Answer:
    """Do the work in one of the modes."""
    # A shell hands over bytes that it cannot decode as surrogates, which JSON cannot hold.
    question = research.model.secrets.redact_content(question.encode(errors="replace").decode())
    await research.begin(question)
    reply, limit = await MODES[mode](research, question)
    return await research.finish(reply, mode, limit)


async def quick(research: Research, question: str) -> Outcome:
    """Search and read once. The model words the query only if the question is long or a follow-up."""
    queries = [question]
    if len(question) > _LONGEST_QUERY or len(research.journal.messages) > 1:
        queries = await research.plan(question, 1) or queries
    [output] = await research.call(
        research.toolbox.search.name, [_search(queries[0], research.affordable(1, _QUICK_CHARS) > 0)]
    )
    if output.error:
        # There is no second try in this mode, and an answer without evidence would pass for a researched one.
        raise output.error
    return await research.conclude(), None


async def agentic(research: Research, question: str) -> Outcome:
    """Let the model call the tools until it answers."""
    return await _rounds(research, 8)


async def deep(research: Research, question: str) -> Outcome:
    """Search for each sub-question and read the best pages, all at once; then let the model go on."""
    queries = await research.plan(question, _SUB_QUESTIONS) or [question]
    research.step("plan", "; ".join(queries))
    most = research.options.get("max_pages")
    pages = _DEEP_PAGES if most is None else most
    reading = research.affordable(min(len(queries), pages), _DEEP_CHARS)
    usual, research.toolbox = (
        research.toolbox,
        research.toolbox.reading(pages // max(reading, 1), _DEEP_CHARS),
    )
    await research.call(usual.search.name, [_search(query, at < reading) for at, query in enumerate(queries)])
    research.toolbox = usual
    research.tell(prompts.WRITE_REPORT)
    return await _rounds(research, 3)


async def _rounds(research: Research, usual: int) -> Outcome:
    most = research.options.get("max_rounds")
    limit: Limit = "rounds"
    for _ in range(usual if most is None else most):
        if research.over_budget():
            limit = "budget"
            break
        if (reply := await research.round()).stop != "tool_calls":
            return await research.conclude() if is_silent(reply) else reply, None
    research.step("limit", limit)
    return await research.conclude(), limit


def _search(query: str, read: bool) -> dict[str, object]:
    return {"query": query, "read": True} if read else {"query": query}


MODES = {"quick": quick, "agentic": agentic, "deep": deep}
