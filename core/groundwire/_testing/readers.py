"""The tests that every reader must pass."""

import random
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import ClassVar, cast

import attrs

from groundwire._contracts.hooks import hookimpl
from groundwire._contracts.reader import Reader, ReaderSpec
from groundwire._reader.body import SharedBody
from groundwire._reader.tidy import tidy
from groundwire._reader.workers.pool import read_in_worker
from groundwire._runtime.registry import Registry
from groundwire._testing.fakes import FakeWeb
from groundwire._testing.plugins import make_plugin
from groundwire._types.documents import Document, Download
from groundwire.errors import FetchError

_ORDINARY_PAGE = "<html><title>Tides</title><p>The tide comes in twice a day.</p><!-- {} --></html>"


class ReaderContract:
    """For a reader. Subclass it as `TestSomething`, and give it `spec` and `samples`."""

    spec: ClassVar[ReaderSpec]

    samples: ClassVar[Mapping[bytes, Sequence[str]]]
    """Bodies of the spec's first media type, each with words that its content must hold, in their order."""

    url: ClassVar[str] = "https://a.example/sample"

    def _body(self, data: bytes, *, full: bool = False) -> SharedBody:
        media_type, deadline = self.spec.media_types[0], time.monotonic() + 60
        return SharedBody(
            data=data,
            url=self.url,
            media_type=media_type,
            charset=None,
            status=200,
            deadline=deadline,
            full=full,
        )

    def _plugin(self) -> object:
        """Offer the reader under a name of its own, since it may be installed too."""
        spec = attrs.evolve(self.spec, name="tested", fallback=False)
        return type("Tested", (), {"groundwire_readers": hookimpl(lambda self: [spec])})()

    def _reader(self) -> Callable[[SharedBody], Document | None]:
        if self.spec.isolated:
            return partial(read_in_worker, self.spec, None)
        return make_plugin(cast("type[Reader]", Registry([self._plugin()]).load("reader", "tested"))).read

    def test_each_sample_is_read_whole_and_in_order(self) -> None:
        assert self.samples, "Give at least one sample"
        read = self._reader()
        for data, words in self.samples.items():
            for full in (False, True):
                document = read(self._body(data, full=full))
                assert isinstance(document, Document), f"{data[:60]!r} gave {document!r}"
                rest = document.content
                for word in words:
                    assert word in rest, f"{word!r} is missing or out of order in {document.content!r}"
                    rest = rest.partition(word)[2]
                offsets = [*document.anchors.values(), *(at for term in document.terms for at in term)]
                assert all(0 <= at <= len(document.content) for at in offsets), (
                    "An offset is outside the text"
                )

    def test_a_fetch_of_a_sample_comes_to_this_reader(self) -> None:
        read, headers = self._reader(), {"content-type": self.spec.media_types[0]}
        for data in self.samples:
            pages = {self.url: Download(url=self.url, body=data, headers=headers)}
            with FakeWeb(pages=pages, plugins=[self._plugin()]) as web:
                shown = web.fetch(self.url, max_chars=200).content
            own = tidy(read(self._body(data)) or Document(content="")).content
            assert own.startswith(shown), f"Check media_types and markers: a fetch gave {shown!r}"

    def test_a_damaged_body_is_read_declined_or_refused(self) -> None:
        read, dice = self._reader(), random.Random(0)
        for data in self.samples:
            cuts = [dice.randrange(len(data)) for _ in range(8)]
            damaged = [b"", *(data[:at] for at in cuts)]
            damaged += (data[:at] + dice.randbytes(8) + data[at + 8 :] for at in cuts)
            for each in damaged:
                with suppress(FetchError):
                    assert isinstance(read(self._body(each)), Document | None), "Return a Document or None"

    def test_threads_and_later_calls_get_the_same(self) -> None:
        read, samples = self._reader(), [*self.samples]
        alone = [read(self._body(data)) for data in samples]
        with ThreadPoolExecutor(3) as threads:
            together = list(threads.map(lambda data: read(self._body(data)), samples * 3))
        assert together == alone * 3, "A reading depends on an earlier one; keep no state in the reader"

    def test_a_page_that_only_mentions_a_marker_is_declined_untouched(self) -> None:
        if self.spec.markers and self.spec.media_types[0] == "text/html":
            body = self._body(_ORDINARY_PAGE.encode().replace(b"{}", b" ".join(self.spec.markers)))
            before = body.tree.html
            assert self._reader()(body) is None, "A marker is only a hint; check the markup, and return None"
            assert body.tree.html == before, "The tree was changed, and the next reader gets the same one"
