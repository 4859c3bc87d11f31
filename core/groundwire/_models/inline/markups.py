"""How the models' chat templates spell calls and reasoning, as regular expressions.

Those that open something must suit `patterns.unfinished`.
"""

_BAR = "[|｜]"
_SPACE = r"(?:[a-z]{1,12}:|[|｜]{1,2}(?:DSML[|｜]{1,2})? ?)?"  # of a tag: MiniMax, Seed, DeepSeek's DSML
_ASSISTANT = r"(?:<\|start\|>assistant)?"
_CALLS = "(?:tool_calls?|function_calls?|tool_use|tools|TOOLCALL)"
_NAME = r"[\w.:-]{1,128}"


def _deepseek(words: str) -> str:
    return f"<{_BAR}{words.replace(' ', '[▁_ ]')}{_BAR}>"


OPENERS = (
    rf"<{_SPACE}{_CALLS}>",  # Hermes, Qwen, GLM, Jamba, Nemotron
    rf"<{_BAR}{{1,2}}DSML{_BAR}{{1,2}} ?calls>",
    r"<function=",  # Qwen3-Coder, Llama 3.1, Functionary
    rf"<{_SPACE}(?:invoke|function) name=",  # Claude, MiniMax, DSML
    r"\[TOOL_CALLS\]",  # Mistral
    r"\[TOOL_REQUEST\]",  # LM Studio's prompt for models that have no markup
    r"<\|python_(?:tag|start)\|>",  # Llama
    _deepseek("tool calls? begin"),  # Kimi too
    r"<\|tool_calls_section_begin\|>",  # Kimi
    r"<\|tool_call(?:_start)?\|>",  # Granite, Phi, LFM
    r"<\|tool_call>|<start_function_call>",  # Gemma 4, FunctionGemma
    r"<\|START_ACTION\|>",  # Command
    rf"{_ASSISTANT}<\|channel\|>(?:commentary|analysis) to=|<\|start\|>assistant to=",  # Harmony
    r"assistant(?:commentary|analysis) to=",  # Harmony, from a server that drops special tokens
)
"""A call follows: an object that names its tool, or a name and then arguments."""

BEFORE_NAME = ("call:", r"functions\.", f"function{_deepseek('tool sep')}", "[\"']")

AFTER_NAME = (
    r"[\"']?\s*/?>",
    r":\d+",
    r"\[CALL_ID\]\w*|\[ARGS\]",
    _deepseek("tool sep"),
    r"<\|tool_call_argument_begin\|>",
    r"<\|(?:channel|constrain)\|>\w*|<\|message\|>|(?:```)?json|code\b",
)

PARAMETERS = (
    (rf"<parameter=(?P<key>{_NAME})>", r"</parameter>|(?=<parameter=|</function>)"),
    (
        rf"<{_SPACE}param(?:eter)? name=[\"']?(?P<key>{_NAME})(?P<attributes>[^<>]{{0,80}})>",
        rf"</{_SPACE}param(?:eter)?>",
    ),
    (rf"<arg_key>(?P<key>{_NAME})</arg_key>\s*<arg_value>", "</arg_value>"),
)
"""What stands before and after one argument's value."""

STRING_QUOTES = ('<|"|>', "<escape>", '"""')
"""These enclose a string that has no escapes."""

CLOSERS = (
    rf">?</{_SPACE}(?:{_CALLS}|calls|invoke|function)>",
    r"\[/TOOL_CALLS\]|\[END_TOOL_REQUEST\]|</s>",
    r"(?:```\s*)?" + _deepseek("tool calls? end"),
    r"<\|(?:tool_calls_section_end|python_end|eom_id|eot_id|im_end|END_ACTION|/tool_call|call|end)\|>",
    r"<tool_call\|>|<end_function_call>",
    # A model that is not stopped goes on to invent the result.
    r"(?:<\|?tool_response>|<function_results>|<start_function_response>|\[TOOL_RESULTS\])[\s\S]*",
)

NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "action_input")
"""The members of an object that is a call."""

REASONING = (
    ("<think>", "</think>"),
    ("<seed:think>", "</seed:think>"),
    (r"\[THINK\]", r"\[/THINK\]"),  # Magistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|channel>thought", r"<channel\|>"),  # Gemma 4
)
"""A template may write the first of a pair itself, so that the reply has only the second."""

CHANNELS = (
    (
        rf"{_ASSISTANT}<\|channel\|>analysis<\|message\|>",
        r"<\|end\|>|(?P<next><\|start\|>|<\|channel\|>)",
    ),
)
"""Reasoning whose end means nothing by itself. The group `next` belongs to what follows."""

LEADING_REASONING = (
    *((f"<{word}>", f"</{word}>") for word in ("thinking", "thought", "reasoning")),
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    ("analysis(?P<next>[A-Z])", "assistantfinal|(?P<next>assistant(?:commentary|analysis) to=)"),
)
"""An answer may have these words too, so they count only where a reply begins."""

FRAMES = (
    rf"{_ASSISTANT}<\|channel\|>(?:final|commentary)(?: ?<\|constrain\|>[a-z]{{1,12}})?<\|message\|>",
    r"<\|(?:end|return|START_RESPONSE|END_RESPONSE|begin_of_solution|end_of_solution)\|>",
)
"""These stand around an answer, and are left out."""

MUSINGS = (
    "(?:Okay|Alright), (?:so I|so the user|let's see|the user)|Hmm, ",
    "(?:Okay, |Alright, |First, )?(?:[Ll]et me|I need to|I should) (?:think|figure|recall|work out)",
    "The user (?:is asking|asks|asked|wants|just|says|said)",
    "We need to (?:answer|respond|search)",
)
"""How reasoning tends to begin, and an answer does not."""

OPENED_BY_TEMPLATE = r"(?i)(?<![a-z0-9])(?:qwq|r1|think(?:ing)?|minimax-m2|exaone-deep)(?![a-z0-9])"
"""In the names of models whose template writes the tag that opens their reasoning."""
