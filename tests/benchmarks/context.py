"""100 questions of three pages each, inside a window of 32,000 tokens that is not set.

python -m tests.benchmarks.context
"""

import os
import tempfile

import groundwire
from tests.support.models import PROTOCOLS
from tests.support.models_reader import CountingModel, reader
from tests.support.server import Server

QUESTIONS, WINDOW = 100, 32_000


def converse(protocol):
    with (
        tempfile.TemporaryDirectory() as home,
        Server() as site,
        CountingModel(protocol, reader(site), WINDOW) as model,
    ):
        fetch = {"allow_private": [site.address], "rate_per_host": 0}
        with groundwire.Web(os.devnull, home=home, fetch=fetch, models={"m": model.settings}) as web:
            conversation = web.conversation()
            stops = [conversation.ask(f"Question {n}", model="m").stop for n in range(QUESTIONS)]
    answering = [asked.results for asked in model.asked if len(asked.results) == 3]
    whole = sum(all(len(text) > 6000 for text in results) for results in answering)
    print(
        f"{protocol:10} {stops.count('answered')} answered, {whole} from whole pages; "
        f"{model.too_long + len(model.refusals)} of {len(model.sizes)} requests refused; "
        f"{model.share_of_kept_prefixes():.0%} begin with the one before"
    )


if __name__ == "__main__":
    for each in PROTOCOLS:
        converse(each)
