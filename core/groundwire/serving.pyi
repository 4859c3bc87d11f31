from ._server.connections import HttpProtocol as HttpProtocol
from ._server.guard import (
    ASGIApp as ASGIApp,
    AsgiMessage as AsgiMessage,
    Guard as Guard,
    Receive as Receive,
    Rejected as Rejected,
    Scope as Scope,
    Send as Send,
    send_json as send_json,
)
from ._server.keys import KeyHolder as KeyHolder, check_address as check_address
