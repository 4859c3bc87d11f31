"""Take the reply headers that browsers take. aiohttp refuses a whole reply for one malformed line."""

import asyncio
import re
from functools import partial
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler

MAX_HEADERS = 10_000

_MAX_HEAD_BYTES = 256_000
_END = re.compile(rb"\n\r?\n")
_STATUS = re.compile(rb"HTTP/(\S+) +(\d{3})\b", re.IGNORECASE)
_FIELD = re.compile(rb"^([\w!#$%&'*+.^`|~-]++)[ \t]*+:(.*+(?:\n[ \t].*+)*+)", re.MULTILINE)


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
            head += data if head else data.lstrip(b"\r\n")
            if not b"HTTP/".startswith(head[:5].upper()):  # The parser will say what is wrong with it.
                self._head, data = None, bytes(head)
            elif end := _END.search(head, searched, _MAX_HEAD_BYTES):
                mended = _mend(bytes(head[: end.end()]))
                self._head = bytearray() if mended.startswith(b" 1", len("HTTP/1.1")) else None  # Interim.
                super().data_received(mended)
                if not (data := bytes(head[end.end() :])):
                    return
            else:
                if len(head) > _MAX_HEAD_BYTES:
                    self.set_exception(aiohttp.ClientPayloadError("the reply's headers pass 256 KB"))
                    self.close()
                return
        super().data_received(data)


def _mend(head: bytes) -> bytes:
    """Keep the well-formed fields, and say in one way where the body ends."""
    if not (status := _STATUS.match(head)):
        return head
    lines = [b"HTTP/%b %b " % (b"1.0" if status[1] == b"1.0" else b"1.1", status[2])]
    lengths: set[bytes] = set()
    is_chunked = False
    for name, value in _FIELD.findall(head.replace(b"\r\n", b"\n").replace(b"\r", b"\n")):
        match name.lower():
            case b"content-length":
                lengths.update(filter(bytes.isdigit, map(bytes.strip, value.split(b","))))
            case b"transfer-encoding":
                is_chunked |= b"chunked" in value.lower()
            case _:
                lines.append(b"%b:%b" % (name, value.replace(b"\n", b"")))
    # Lengths that differ are left for the parser to refuse, as browsers do.
    lines += [b"Transfer-Encoding: chunked"] if is_chunked else [b"Content-Length: " + n for n in lengths]
    return b"\r\n".join(lines) + b"\r\n\r\n"
