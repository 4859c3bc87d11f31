"""Use an installed groundwire without extras as a new user would, in an empty folder and on loopback."""

import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT))  # This gives the tests' servers. The packages lie a folder deeper.

import groundwire  # noqa: E402
from tests.support.providers import Hit, MockProvider  # noqa: E402
from tests.support.server import Server  # noqa: E402

COMMAND = Path(sys.executable).with_name("groundwire")
FACT = "Steep green tea for two minutes at eighty degrees."
PAGE = f"<title>Green tea</title><nav><a href=/>Home</a></nav><article><p>{FACT}</p></article>"


def expect(words, *command, fails=False):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    said = done.stdout + done.stderr
    if bool(done.returncode) != fails or words not in said:
        sys.exit(f"{command} should say {words!r}. It ended with {done.returncode}, and said:\n{said}")


def main():
    assert Path(groundwire.__file__).is_relative_to(sys.prefix), groundwire.__file__
    assert groundwire.__version__ == version("groundwire")
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    example = re.search(r"^```python\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)[1]
    Path("notes").mkdir()
    Path("notes/tea.html").write_text(PAGE, encoding="utf-8")
    with Server() as site, MockProvider("brave") as brave:
        url = site.page("/tea", PAGE)
        brave.hits = [Hit(url=url, title="Green tea", snippet=FACT)]
        os.environ |= {
            "GROUNDWIRE_PROVIDERS": "brave",
            "GROUNDWIRE_FETCH__ALLOW_PRIVATE": site.address,
            **{f"GROUNDWIRE_PROVIDERS__BRAVE__{key.upper()}": str(v) for key, v in brave.settings.items()},
        }
        expect("Green tea", sys.executable, "-c", example)
        expect(FACT, COMMAND, "fetch", url)
        expect("tea.html", COMMAND, "search", "--folder", "notes", "how long to steep tea")
        expect("'langchain' extra", sys.executable, "-c", "import groundwire_langchain", fails=True)
        expect("'compare' extra", COMMAND, "compare", "-m", "any", "notes/tea.html", fails=True)


if __name__ == "__main__":
    main()
