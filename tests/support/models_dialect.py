"""What the three vendors' mocks have in common."""

import json
import pkgutil
import re
import secrets

import attrs

from tests.support.models_types import mismatch

KEY = "sk-mock-model-key"
THOUGHT = "Let me think about this."
INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 100, 40, 20


class Refusal(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


@attrs.frozen
class Say:
    """A model's turn. `calls` are (name, arguments), where arguments are an object or raw text."""

    text: str = ""
    calls: list = attrs.field(factory=list)
    stop: str | None = None
    """The vendor's own word, where it is not the usual one."""

    body: dict | None = None
    events: list | None = None
    """These two are sent as they are, instead of a well-formed reply."""


@attrs.define
class Asked:
    """A request that was accepted, in no protocol's spelling."""

    body: dict
    system: str = ""
    tools: dict = attrs.field(factory=dict)
    """The schema of each name."""

    tool_choice: str = "auto"
    """`auto`, `none`, `required` or a tool's name."""

    question: str = ""
    """The user's last text that did not directly follow tool results."""

    results: list = attrs.field(factory=list)
    """The texts of the tool results since the question."""

    texts: list = attrs.field(factory=list)
    """Every (role, text) of the history, where a result's role is `tool`."""

    def tool_taking(self, parameter, without=None):
        properties = {name: schema.get("properties", {}) for name, schema in self.tools.items()}
        return next(
            (name for name, has in properties.items() if parameter in has and without not in has), None
        )

    def hear(self, role, content):
        text = text_of(content)
        if role in ("system", "developer"):
            self.system = f"{self.system}\n\n{text}".strip()
        elif role == "tool":
            self.results.append(text)
        elif role == "user" and text and not (self.texts and self.texts[-1][0] == "tool"):
            self.question, self.results = text, []
        if text or role == "tool":
            self.texts.append((role, text))


def text_of(content):
    if not isinstance(content, list):
        return content or ""
    return "\n".join(
        f"Title: {block['title']}\nURL: {block['source']}\n{text_of(block['content'])}"
        if block["type"] == "search_result"
        else block["text"]
        for block in content
        if "text" in block or block["type"] == "search_result"
    )


def require(condition, message):
    if not condition:
        raise Refusal(message)


def pieces(text):
    """Cut a text as a stream would."""
    return re.findall(r"(?s).{1,12}", text)


def arguments_text(value):
    return value if isinstance(value, str) else json.dumps(value)


class Dialect:
    def __init__(self, thinking):
        self.thinking = thinking
        self.issued = {}

    def accept(self, headers, body, key, typed):
        bearer = headers.get("Authorization", "").removeprefix("Bearer ")
        if key not in (bearer, headers.get(self.key_header)):
            raise Refusal(f"Incorrect API key provided: {bearer or headers.get(self.key_header)}", 401)
        if typed:
            kind = "Streaming" if body.get("stream") else "NonStreaming"
            problem = mismatch(self.typed_part(body), pkgutil.resolve_name(self.types + kind))
            require(problem is None, problem)
        asked = Asked(body)
        self.read(headers, body, asked)
        require(asked.tool_choice in ("auto", "none", "required", *asked.tools), "tool_choice: no such tool")
        return asked

    def typed_part(self, body):
        return body

    def error(self, message):
        return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}

    def issue(self, prefix, value=None):
        token = prefix + secrets.token_hex(12)
        self.issued[token] = value
        return token

    def check_call(self, name, arguments="{}"):
        """Local servers parse the calls of a history, to put them into the model's template."""
        require(re.fullmatch(r"[\w.:/-]+", name), f"Invalid name in a tool call: {name!r}")
        try:
            json.loads(arguments)
        except ValueError:
            raise Refusal("Failed to parse tool call arguments as JSON", 500) from None

    def declare(self, asked, name, schema):
        require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), f"Invalid tool name {name!r}")
        require(name not in asked.tools, "tools: Tool names must be unique.")
        require(schema.get("type") == "object", f"The schema of {name} must be of type object")
        for parameter, declared in schema.get("properties", {}).items():
            require(isinstance(declared.get("type"), str), f"The parameter {parameter} has no plain type")
        asked.tools[name] = schema
