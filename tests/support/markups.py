"""A search for `QUERY`, as each family of models writes it."""

QUERY = "green tea"
ARGUMENTS = '{"query": "green tea"}'
OBJECT = f'{{"name": "web_search", "arguments": {ARGUMENTS}}}'
HERMES = f"<tool_call>\n{OBJECT}\n</tool_call>"
_FUNCTION = "<function=web_search>\n<parameter=query>\ngreen tea\n</parameter>\n</function>"
_INVOKE = '<invoke name="web_search">\n<parameter name="query">green tea</parameter>\n</invoke>'

MARKED = {
    "hermes": HERMES,
    "hermes, unclosed": f"<tool_call>{OBJECT}",
    "hermes, fenced inside": f"<tool_call>\n```json\n{OBJECT}\n```\n</tool_call>",
    "hermes, python": "<tool_call>{'arguments': {'query': 'green tea',}, 'name': 'web_search'}</tool_call>",
    "hermes, invented result": f"{HERMES}\n<tool_response>\nTea is blue.\n</tool_response>\nIt is blue.",
    "qwen2.5-coder": f"<tools>\n{OBJECT}\n</tools>",
    "lm studio": f"[TOOL_REQUEST]{OBJECT}[END_TOOL_REQUEST]",
    "hermes, as a function": f"<tool_call>web_search({ARGUMENTS})</tool_call>",
    "qwen3-coder": f"<tool_call>\n{_FUNCTION}\n</tool_call>",
    "qwen3-coder, no opener": f"{_FUNCTION}\n</tool_call>",
    "seed": f"<seed:tool_call>\n{_FUNCTION}\n</seed:tool_call>",
    "glm": "<tool_call>web_search\n<arg_key>query</arg_key>\n<arg_value>green tea</arg_value>\n</tool_call>",
    "glm 4.7": "<tool_call>web_search<arg_key>query</arg_key><arg_value>green tea</arg_value></tool_call>",
    "mistral, list": f'[TOOL_CALLS] [{OBJECT[:-1]}, "id": "abcDEF123"}}]',
    "mistral": f"[TOOL_CALLS]web_search[ARGS]{ARGUMENTS}",
    "mistral, id": f"[TOOL_CALLS]web_search[CALL_ID]abcDEF123[ARGS]{ARGUMENTS}</s>",
    "mistral, short": f"[TOOL_CALLS]web_search{ARGUMENTS}",
    "llama": f'<|python_tag|>{{"type": "function", "name": "web_search", "parameters": {ARGUMENTS}}}'
    "<|eom_id|>",
    "llama, built in": '<|python_tag|>web_search.call(query="green tea")',
    "llama, function": f"<function=web_search>{ARGUMENTS}</function>",
    "llama 4": '<|python_start|>[web_search(query="green tea")]<|python_end|>',
    "lfm": "<|tool_call_start|>[web_search(query='green tea')]<|tool_call_end|>",
    "deepseek r1": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>web_search\n"
    f"```json\n{ARGUMENTS}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "deepseek 3.1": f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>web_search<｜tool▁sep｜>{ARGUMENTS}"
    "<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "dsml": '<｜DSML｜function_calls>\n<｜DSML｜invoke name="web_search">\n<｜DSML｜parameter name="query" '
    'string="true">green tea</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>',
    "dsml, double bars": '<｜｜DSML｜｜ calls>\n<｜｜invoke name="web_search">\n<｜｜parameter name="query" '
    'string="true">green tea</｜｜parameter>\n</｜｜invoke>\n</｜｜DSML｜｜ calls>',
    "kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.web_search:0"
    f"<|tool_call_argument_begin|>{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
    "harmony": "<|channel|>commentary to=functions.web_search <|constrain|>json"
    f"<|message|>{ARGUMENTS}<|call|>",
    "harmony, role": "<|start|>assistant to=functions.web_search<|channel|>commentary json"
    f"<|message|>{ARGUMENTS}",
    "harmony, no tokens": f"assistantcommentary to=functions.web_search json{ARGUMENTS}",
    "invoke": _INVOKE,
    "claude": f"<function_calls>\n{_INVOKE}\n</function_calls>",
    "minimax": f"<minimax:tool_call>\n{_INVOKE}\n</minimax:tool_call>",
    "gemma 4": '<|tool_call>call:web_search{query:<|"|>green tea<|"|>}<tool_call|>',
    "functiongemma": "<start_function_call>call:web_search{query:<escape>green tea<escape>}"
    "<end_function_call>",
    "granite": f"<|tool_call|>[{OBJECT}]",
    "command": '<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "web_search", '
    f'"parameters": {ARGUMENTS}}}]<|END_ACTION|>',
}
BARE = {
    "json": OBJECT,
    "json, list": f"[\n  {OBJECT}\n]",
    "json, flat": '{"tool": "web_search", "query": "green tea"}',
    "json, as on the wire": '{"tool_calls": [{"id": "c1", "type": "function", "function": '
    '{"name": "web_search", "arguments": "{\\"query\\": \\"green tea\\"}"}}]}',
    "json, fenced": f"```json\n{OBJECT}\n```",
    "phi": f"functools[{OBJECT}]",
    "pythonic": '[web_search(query="green tea")]',
    "pythonic, by position": '[web_search("green tea")]',
    "gemma 3": '```tool_code\nprint(web_search(query="green tea"))\n```',
}
CALLS = MARKED | BARE

REASONED = {
    "think": "<think>\n{}\n</think>\n\n",
    "thinking": "\n<thinking>{}</thinking>\n",
    "seed": "<seed:think>{}</seed:think>",
    "magistral": "[THINK]{}[/THINK]",
    "kimi": "◁think▷{}◁/think▷",
    "command": "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>",
    "gemma 4": "<|channel>thought\n{}<channel|>",
    "harmony": "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
    "harmony, no tokens": "analysis{}assistantfinal",
}
"""What stands before an answer, with a place for the reasoning."""
