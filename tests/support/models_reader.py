"""A model that reads pages for each question, and what its requests show of the prompt cache."""

import json
import re
from itertools import pairwise

from tests.support.models import MockModel, Say

ENGLISH = "On day {n} the board heard pilots and traders, and kept crossing {page}-{n} running all winter."
CHINESE = (
    "第{n}天，港务委员会听取了领航员和商人的意见，决定让{page}-{n}号航线在整个冬季继续运营，并增加班次。"
)


def article(page, sentence=ENGLISH, chars=7000):
    paragraphs = (f"<p>{sentence.format(n=n, page=page)}</p>" for n in range(chars // len(sentence)))
    return f"<title>Report {page}</title><article>{''.join(paragraphs)}</article>"


def reader(site, pages=3, chars=7000, sentence=lambda question: ENGLISH, answer="It ran."):
    """Return a script that opens so many pages, one after another, for the question with each number."""

    def script(asked):
        number = int(re.search(r"\d+", asked.question)[0])
        page = f"{number}.{len(asked.results)}"
        if len(asked.results) < pages and asked.tool_choice != "none":
            url = site.page(f"/{page}", article(page, sentence(number), chars))
            return Say(calls=[("web_fetch", {"url": url})])
        return f"{answer} [Report]({site.url}/{number}.0)"

    return script


class CountingModel(MockModel):
    """Reports each request's size by `count`, a function of its JSON, and refuses what passes `limit`."""

    def __init__(self, protocol, script, limit, count=lambda text: len(text.encode()) // 4, usage=True):
        super().__init__(protocol, script, typed=False)
        self.limit, self.count, self.sizes = limit, count, []
        written = self.dialect.reply

        def reply(say, asked):
            field = "prompt_tokens" if protocol == "chat" else "input_tokens"
            output = "completion_tokens" if protocol == "chat" else "output_tokens"
            return written(say, asked) | {"usage": {field: self.sizes[-1] * usage, output: 20 * usage}}

        self.dialect.reply = reply

    async def _answer(self, request):
        self.sizes.append(tokens := self.count(await request.text()))
        if tokens > self.limit:
            return self._error(400, self.dialect.too_long(tokens, self.limit))
        return await super()._answer(request)

    @property
    def too_long(self):
        return sum(size > self.limit for size in self.sizes)

    def share_of_kept_prefixes(self):
        """Return the share of accepted requests that begin with the whole of the one before."""

        def prompt(asked):
            return json.dumps([asked.system, asked.body.get("messages") or asked.body["input"]])[:-2]

        kept = [later.startswith(earlier) for earlier, later in pairwise(map(prompt, self.asked))]
        return sum(kept) / len(kept)
