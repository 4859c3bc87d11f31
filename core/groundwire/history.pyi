from ._models.client import ModelClient as ModelClient
from ._models.pairing import CallIds as CallIds, paired as paired
from ._types.exchange import (
    NamedTool as NamedTool,
    OutputFormat as OutputFormat,
    ReasoningDelta as ReasoningDelta,
    Reply as Reply,
    Request as Request,
    StopReason as StopReason,
    StreamEvent as StreamEvent,
    TextDelta as TextDelta,
    Tokens as Tokens,
    ToolChoice as ToolChoice,
)
from ._types.messages import (
    Citation as Citation,
    HostedCall as HostedCall,
    HostedHit as HostedHit,
    Json as Json,
    Media as Media,
    Message as Message,
    Opaque as Opaque,
    Part as Part,
    Role as Role,
    Text as Text,
    ToolCall as ToolCall,
    ToolResult as ToolResult,
)
