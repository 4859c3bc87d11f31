"""What the loop says to the model."""

import re
from collections.abc import Iterable
from datetime import date

from groundwire._base.clean import shorten
from groundwire._types.messages import Message

ANSWER_NOW = (
    "For this question, call no more tools. Answer it now from the results above, citing them with Markdown "
    "links, and say what they leave open."
)

WRITE_REPORT = (
    "Write a report on my question from the results above. Use the tools only to close a real gap. "
    "Begin with the answer, then give the findings under headings, cite each with a Markdown link, and say "
    "where the sources disagree or are silent."
)

_LIST_MARK = re.compile(r"^(?:[-*•]\s|\d{1,2}[.)、](?!\d))\s*")
_CONTEXT_CHARS = 4000


def system(tools_prompt: str, today: date, own: str | None) -> str:
    """Return the system prompt."""
    return "\n\n".join(filter(None, (tools_prompt, f"Today is {today}.", own)))


def plan(question: str, earlier: Iterable[Message], most: int, window: int | None) -> str:
    """Ask for search queries. Only the end of the dialogue is given, to make sense of a follow-up."""
    dialogue = "\n\n".join(f"{message.role}: {message.text}" for message in earlier if message.text)
    chars = min(_CONTEXT_CHARS, window // 4 + 1) if window else _CONTEXT_CHARS
    context = f"The conversation so far ends:\n{dialogue[-chars:]}\n\n" if dialogue else ""
    wanted = (
        "Write the one web search query that best serves this question."
        if most == 1
        else f"Break this question into two to {most} sub-questions, each worded as a web search query."
    )
    return f"{context}{wanted} Reply with one query a line and nothing else.\n\nQuestion: {question}"


def queries_in(reply: str, most: int) -> list[str]:
    """Read a plan, which models like to dress in lists, quotes, JSON or a line of introduction."""
    lines = re.split(r'\n|",\s?"', reply)
    bare = (_LIST_MARK.sub("", line.strip()).strip('[]{}"“”*, ') for line in lines)
    queries = (line for line in bare if line and not line.startswith(("```", "#")) and line[-1] not in ":：")
    return list(dict.fromkeys(shorten(query, 400) for query in queries))[:most]
