"""Take the reply headers that browsers take. aiohttp refuses a whole reply for one malformed line."""

import asyncio
import re
from functools import partial
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler

MAX_HEADERS = 2000

_MAX_HEAD_BYTES = 256_000
_END = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"HTTP/\S+ +1")
_FIELD = re.compile(rb"^([\w!#$%&'*+.^`|~-]++)[ \t]*+(:.*+\n(?:[ \t].*+\n)*+)", re.MULTILINE)


class TolerantConnector(aiohttp.TCPConnector):
    """Its connections pass over the lines of a reply's head that are no headers."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # aiohttp has no public way to choose the protocol.
        protocol: type[ResponseHandler] = _HeadMender
        self._factory = partial(protocol, loop=asyncio.get_running_loop())


class _HeadMender(ResponseHandler):
    _head: bytearray | None = None
    """What has come so far, while a head is awaited."""

    was_used = False

    def set_response_params(self, **options: Any) -> None:
        self._head, self.was_used = bytearray(), True
        super().set_response_params(**options)

    def data_received(self, data: bytes) -> None:
        while (head := self._head) is not None and data:
            searched = max(len(head) - 2, 0)
            head += data
            if not b"HTTP/".startswith(head[:5]):  # The parser will say what is wrong with it.
                self._head, data = None, bytes(head)
            elif end := _END.search(head, searched, _MAX_HEAD_BYTES):
                self._head = bytearray() if _INTERIM.match(head) else None
                super().data_received(_mend(bytes(head[: end.end()])))
                if not (data := bytes(head[end.end() :])):
                    return
            else:
                if len(head) > _MAX_HEAD_BYTES:
                    self.set_exception(aiohttp.ClientPayloadError("the reply's headers pass 256 KB"))
                    self.close()
                return
        super().data_received(data)


def _mend(head: bytes) -> bytes:
    """Keep the well-formed fields, and of a length that is stated twice, one."""
    status, _, rest = head.partition(b"\n")
    fields = dict.fromkeys(name + value for name, value in _FIELD.findall(rest))
    return b"".join((status, b"\n", *fields, b"\r\n"))
