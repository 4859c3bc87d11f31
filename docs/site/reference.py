"""A MkDocs hook that turns `::: MODULE` into an entry for each public name, under its public path."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]

# The sections of the long pages, each with the modules that define its names.
SECTIONS = {
    "groundwire": {
        "Web and conversations": ("_web.web", "_web.access", "_web.batch"),
        "Options": ("_types.options",),
        "Results": ("_types.results",),
        "Tools for models": ("_tools", "_types.tools"),
        "Answers": ("_ask.answer", "_types.messages"),
        "Verification": ("_verify",),
        "Records": ("_types.records",),
        "Settings": ("_settings",),
        "Diagnostics": ("_web.diagnostics", "_ask.model_check", "_runtime.registry"),
        "Errors": ("errors",),
    },
    "groundwire.plugin": {
        "Plugins and hooks": ("_contracts.plugin", "_contracts.hooks"),
        "Search providers": ("_contracts.provider", "_contracts.service", "_types.options"),
        "Fetchers": ("_contracts.fetcher", "_types.results"),
        "Readers": ("_contracts.reader", "_reader"),
        "Rankers": ("_contracts.ranker",),
        "Caches and record stores": ("_contracts.stores", "_contracts.usage", "_types.records"),
        "Protocol adapters": ("_contracts.adapter", "_contracts.model_errors"),
    },
}


def origins(module):
    """Map each name that a module exports to the module that defines it. Its stub comes first."""
    path = module.replace(".", "/")
    source = next(
        file
        for pattern in (f"{path}.pyi", f"{path}/__init__.pyi", f"{path}/__init__.py")
        for folder in ("core", "integrations")
        for file in (ROOT / folder).glob(pattern)
    )
    return {
        alias.asname or alias.name: node.module
        for node in ast.walk(ast.parse(source.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith(f"{module}."))
        for alias in node.names
    }


def entries(module, names, level):
    options = f"    options: {{heading_level: {level}, toc_label: %s}}"
    return "".join(f"::: {module}.{name}\n{options % name}\n\n" for name in names)


def reference(module):
    left = origins(module)
    if module not in SECTIONS:
        return entries(module, left, 2)
    text = ""
    for title, prefixes in {**SECTIONS[module], "Helpers": ("",)}.items():
        names = [name for prefix in prefixes for name, origin in left.items() if origin.startswith(prefix)]
        left = {name: origin for name, origin in left.items() if name not in names}
        text += f"## {title}\n\n{entries(module, names, 3)}"
    return text


def on_page_markdown(markdown, **_):
    return re.sub(r"^::: ([\w.]+)$", lambda found: reference(found[1]), markdown, flags=re.MULTILINE)


def on_post_page(output, **_):
    """A name without an entry, such as a type variable, would show its internal path as a tooltip."""
    return re.sub(r'<span title="groundwire[\w.]+">', "<span>", output)
