"""Where `ask` begins, and its three ways of answering."""

from itertools import zip_longest

from groundwire._ask import prompts
from groundwire._ask.answer import Answer, AskOptions, Limit
from groundwire._ask.research import Research
from groundwire._base.urls import canonical_url
from groundwire._base.wording import suggestion
from groundwire._models.tool_loop import is_silent
from groundwire._types.exchange import Reply
from groundwire._types.options import checked, string
from groundwire.errors import InvalidRequest

Outcome = tuple[Reply, Limit | None]

_LONGEST_QUESTION = 1_000_000
_LONGEST_QUERY = 400
_SUB_QUESTIONS = 5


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
    """Search once. The model words the query only if the question is long, or may lean on earlier ones."""
    queries = [question]
    if len(question) > _LONGEST_QUERY or len(research.journal.messages) > 1:
        queries = await research.plan(question, 1) or queries
    [output] = await research.call(research.toolbox.search.name, [{"query": queries[0]}])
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
    searches = await research.call(research.toolbox.search.name, [{"query": query} for query in queries])
    ranked = [
        [{"url": source.url, "query": query} for source in search.sources]
        for query, search in zip(queries, searches, strict=True)
    ]
    pages: dict[str, dict[str, str]] = {}
    for page in (page for rank in zip_longest(*ranked) for page in rank if page):
        pages.setdefault(canonical_url(page["url"]), page)
    most = research.options.get("max_pages")
    wanted = list(pages.values())[: 12 if most is None else most]
    await research.call(research.toolbox.fetch.name, wanted[: research.affordable_pages(len(wanted))])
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


MODES = {"quick": quick, "agentic": agentic, "deep": deep}
