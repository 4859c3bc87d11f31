"""Search a folder on this machine, and open its hits."""

import asyncio
import logging
import os
import sqlite3
from functools import partial
from pathlib import Path
from typing import Annotated

import attrs
from msgspec import Meta

import groundwire
from groundwire import ConfigError, ProviderError, Unreachable
from groundwire.plugin import (
    Capabilities,
    Context,
    Download,
    Found,
    Hit,
    ProviderSettings,
    Query,
    SearchProvider,
)
from groundwire_plugins.providers.folder import index
from groundwire_plugins.providers.folder.files import list_files, media_type, name_in, read_file
from groundwire_plugins.providers.folder.indexer import Indexer
from groundwire_plugins.providers.folder.ranking import Match, QueryTerms
from groundwire_plugins.sqlite import error_code

log = logging.getLogger("groundwire")

_SNIPPET_CHARS = 400
_SPARE_CANDIDATES = 30
_SECONDS_TO_RANK = 5
_PROBLEMS_NAMED = 3


@attrs.frozen(kw_only=True)
class FolderSettings(ProviderSettings):
    """The `[providers.folder]` table."""

    path: str | Path = ""

    wait: Annotated[float, Meta(gt=0)] = 10
    """Seconds that a search waits for indexing before it answers from the files read so far."""


class Folder(SearchProvider[FolderSettings]):
    """Ranked full-text search over the files in a folder that a reader takes."""

    def __init__(self, context: Context[FolderSettings]) -> None:
        super().__init__(context)
        if not self.settings.path:
            raise ConfigError(
                "The folder provider needs a folder. Set providers.folder.path, or pass --folder."
            )
        self.capabilities = Capabilities(
            plain_text=True,
            local=True,
            freshness="days",
            max_count=100,
            timeout=self.settings.wait + _SECONDS_TO_RANK,
        )
        self._root = Path(os.path.realpath(Path(self.settings.path).expanduser()))
        self._suffixes = context.readers.suffixes
        self._indexer = Indexer(
            self._root, context.home and index.index_path(context.home, self._root), context.readers
        )

    async def search(self, query: Query) -> Found:
        indexer = self._indexer
        try:
            return await self._search(indexer, query)
        except (sqlite3.Error, OSError) as error:
            if error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                await indexer.database.discard()
            elif indexer is self._indexer:
                log.warning(
                    "The index of %s cannot be kept on disk (%s), so it is in memory.", self._root, error
                )
                self._indexer = Indexer(self._root, None, self.context.readers)
                await indexer.aclose()
        return await self._search(self._indexer, query)

    async def open(self, url: str) -> Download | None:
        name = (
            await asyncio.to_thread(name_in, self._root, self._suffixes, url)
            if url.startswith("file:")
            else None
        )
        if name is None:
            return None
        try:
            body = await asyncio.to_thread(read_file, self._root, name)
        except OSError as error:
            raise Unreachable(f"The file cannot be read: {error.strerror}.") from None
        if body is None:
            return None
        return Download(
            url=(self._root / name).as_uri(),
            body=body,
            headers={"content-type": media_type(name, self._suffixes)},
        )

    async def aclose(self) -> None:
        await self._indexer.aclose()

    async def _search(self, indexer: Indexer, query: Query) -> Found:
        is_current = await indexer.catch_up(min(self.settings.wait, query.seconds * 2 / 3))
        # A day more, since a bare date stands for all of its day. The core then applies the exact rule.
        since = query.freshness_days and self.context.clock() - (query.freshness_days + 1) * 86400
        choose = partial(index.search, QueryTerms.parse(query.text), query.count + _SPARE_CANDIDATES, since)
        matches = await indexer.database.read(choose, long=True)
        problems = await indexer.database.read(index.problems, long=True)
        if not is_current:
            # The index may still hold files that have since been deleted or ignored.
            names = [*problems, *(match.name for match in matches)]
            listed = (await asyncio.to_thread(list_files, self._root, self._suffixes, names)).files
            matches = [match for match in matches if match.name in listed]
            problems = {name: problem for name, problem in problems.items() if name in listed}
        if not matches and not is_current:
            raise ProviderError(self._unfinished())
        notes = [] if is_current else [self._unfinished()]
        if problems := problems | indexer.progress.unlisted:
            notes.append(_unreadable(problems))
        if is_current and not indexer.progress.files:
            notes.append(
                "The folder holds no HTML, Markdown, text, PDF or office file that is not hidden or ignored."
            )
        return Found(await asyncio.to_thread(self._hits, query, matches), notes)

    def _hits(self, query: Query, matches: list[Match]) -> list[Hit]:
        return [
            Hit(
                url=(self._root / match.name).as_uri(),
                title=match.title,
                snippet=_snippet(match.text, query.text),
                published_at=match.published_at,
            )
            for match in (matches if query.freshness_days else matches[: query.count])
        ]

    def _unfinished(self) -> str:
        progress = self._indexer.progress
        read = (
            f"{progress.files - progress.unread:,} of {progress.files:,}" if progress.files else "none of its"
        )
        return f"The folder is still being indexed: {read} files are done. Progress is kept, so search again."


def _snippet(text: str, query: str) -> str:
    excerpt = groundwire.select_passages(text.strip("\n"), query, _SNIPPET_CHARS)
    return excerpt.removeprefix("[…]").removesuffix("[…]").strip("\n")


def _unreadable(problems: dict[str, str]) -> str:
    named = [
        f"{name} ({problem.rstrip('.')})" for name, problem in sorted(problems.items())[:_PROBLEMS_NAMED]
    ]
    count = f", {len(problems):,} in all" if len(problems) > 1 else ""
    return f"Could not be read, and so not searched{count}: {'; '.join(named)}.".encode(
        errors="replace"
    ).decode()
