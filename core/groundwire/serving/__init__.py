"""What the gateway and the MCP server share: who may call, and how much. It is plain ASGI."""

from groundwire.runtime.secrets import RESTORABLE, StreamMask, shifted
from groundwire.serving.callers import Caller, check_address
from groundwire.serving.guard import ASGIApp, Guard, Message, Receive, Rejected, Scope, Send, send_json

__all__ = [
    "RESTORABLE",
    "ASGIApp",
    "Caller",
    "Guard",
    "Message",
    "Receive",
    "Rejected",
    "Scope",
    "Send",
    "StreamMask",
    "check_address",
    "send_json",
    "shifted",
]
