"""Running a program as a user would, in a process of its own."""

import subprocess
import sys
import textwrap


def run_python(code, *arguments, python=sys.executable, **options):
    """Return what the program printed. It must succeed and leave nothing on stderr."""
    command = [python, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout
