"""What the gateway and the MCP server share: who may call, and how much. It is plain ASGI."""

from groundwire.serving.callers import Caller, check_address
from groundwire.serving.guard import ASGIApp, Guard, Message, Receive, Rejected, Scope, Send, send_json

__all__ = [
    "ASGIApp",
    "Caller",
    "Guard",
    "Message",
    "Receive",
    "Rejected",
    "Scope",
    "Send",
    "check_address",
    "send_json",
]
