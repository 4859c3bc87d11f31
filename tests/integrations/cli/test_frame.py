"""What all commands share: settings, errors, exit codes, and output that stays text."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.providers import Hit

COMMAND = [sys.executable, "-m", "groundwire_cli"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals or a pseudo-terminal")


def test_help_lists_the_commands_and_a_slip_gets_a_hint(run):
    listed = run("--help").stdout.partition("Commands:")[2].split()
    assert {"search", "fetch", "sources", "usage", "plugins", "doctor", "verify", "ask"} <= set(listed)
    assert "Did you mean 'search'?" in run("serch", code=2).stderr


@pytest.mark.parametrize(
    "arguments", ["--config F sources list", "sources --config F list", "sources list --config F"]
)
def test_config_may_stand_anywhere(run, tmp_path, arguments):
    (tmp_path / "f.toml").write_text("namespcae = 'x'")
    result = run(*(tmp_path / "f.toml" if word == "F" else word for word in arguments.split()), code=3)
    assert "Did you mean 'namespace'?" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        (["search"], 2, "usage"),
        (["search", " "], 2, "invalid_request"),
        (["search", "x", "--folder", "no-such-folder"], 3, "config"),
        (["search", "x", "--folder", ""], 3, "config"),
        (["fetch", "file:///a.txt"], 4, "policy"),
        (["search", "x"], 5, "bad_key"),
        (["fetch", "SITE/absent"], 6, "http_error"),
    ],
)
def test_errors_have_codes_in_both_forms(run, data, brave, site, arguments, status, code):
    brave.fail = "bad_key"
    arguments = [word.replace("SITE", site.url) for word in arguments]
    assert data(*arguments, code=status)["error"]["code"] == code
    plain = run(*arguments, code=status)
    assert (plain.stdout, "Error: " in plain.stderr) == ("", True)


def test_a_timeout_and_an_unwritable_file(run, brave, configure, tmp_path):
    configure("search", {"timeout": 0.1})
    brave.fail = "hang"
    run("search", "x", code=7)
    run("sources", "export", "-o", tmp_path / "absent" / "out.csv", code=8)


@pytest.mark.parametrize("encoding", ["ascii", "utf-16"])
def test_any_output_encoding(run, brave, encoding):
    brave.hits = [Hit(url="https://a.example/", title="潮汐 café 🌊")]

    def printed(*options):
        environment = os.environ | {"PYTHONIOENCODING": encoding}
        return subprocess.check_output([*COMMAND, "search", "x", *options], env=environment).decode(encoding)

    assert " caf" in printed()
    assert json.loads(printed("--json"))["results"][0]["title"] == "潮汐 café 🌊"


def test_a_cached_search_imports_nothing_slow(run):
    run("search", "x")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "search", "x"], capture_output=True
    )
    imported = {line.split()[-1] for line in done.stderr.decode().splitlines()}
    assert "click" in imported
    assert not imported & {"rich", "httpx", "aiohttp", "numpy", "turbohtml"}


@posix_only
def test_a_closed_pipe_ends_quietly(run):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "plugins"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@posix_only
def test_ctrl_c_ends_quietly(run, brave):
    brave.fail = "hang"
    process = subprocess.Popen(
        [*COMMAND, "search", "x"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    )
    while not brave.requests and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1].strip(), process.returncode) == (b"", 130)


@posix_only
@pytest.mark.parametrize("arguments", [["sources"], ["sources", "--json"], ["search", "x"]])
def test_text_is_neither_escapes_nor_markup_on_a_terminal(run, brave, arguments):
    hostile = "[red]a[/blue] :smile: \x1b]52;c;eA==\x07 \x9b2J \u202e"
    brave.hits = [Hit(url="https://a.example/", title=hostile, snippet=hostile)]
    run("search", "x", "--conversation", "[/bold]")
    terminal, line = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "200", "PYTHONIOENCODING": "utf-8"}
    process = subprocess.Popen([*COMMAND, *arguments], stdout=line, stderr=line, env=environment)
    os.close(line)
    shown = b""
    with suppress(OSError), os.fdopen(terminal, "rb", buffering=0) as screen:
        while chunk := screen.read(4096):
            shown += chunk
    assert process.wait() == 0
    assert "[red]a[/blue] :smile:" in shown.decode()
    assert not any(active in shown.decode() for active in ("\x1b]", "\x07", "\x9b", "\u202e"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_to_a_full_disk_is_an_error_without_a_traceback():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "plugins", "--json"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr[:7], done.stderr.count(b"\n")) == (8, b"Error: ", 1)
