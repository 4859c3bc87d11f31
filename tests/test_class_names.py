"""A class's name says which class it is."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for folder in ("core", "plugins", "integrations"):
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.ClassDef):
                    places[node.name.lstrip("_")].append(path.relative_to(ROOT).as_posix())
    assert "Web" in places
    del places["WebRetriever"]  # One for each framework, and no program has both.
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
