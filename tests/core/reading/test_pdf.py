"""PDFs end in their text or in a clear error, whatever they hold."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psutil
import pytest

from groundwire import DeadlineExceeded, TooLarge, UnreadablePage, UnsupportedContent, read_document
from tests.support.pdfs import encrypted_pdf, endless_pdf, pdf, pdf_bomb, scanned_pdf

URL = "https://example.com/paper"


def workers():
    running = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in running if "groundwire._reader.workers.process" in child.cmdline()]


def test_pages_are_numbered_and_the_metadata_is_read():
    body = pdf("First café", "", "Third", title="年度 report", created="D:20240305101500+02'00'")
    document = read_document(body, URL)
    assert document.content == (
        "## Page 1\n\nFirst café\n\n## Page 2\n\n(This page has no text; it may be an image.)"
        "\n\n## Page 3\n\nThird"
    )
    assert document.title == "年度 report"
    assert document.published_at == datetime(2024, 3, 5, 8, 15, tzinfo=UTC)


@pytest.mark.parametrize("created", ["D:2024", "D:20241399", "yesterday", ""])
def test_a_vague_date_and_a_placeholder_title_are_left_out(created):
    document = read_document(pdf("Text", title="Microsoft Word - draft3.docx", created=created), URL)
    assert (document.title, document.published_at) == ("", None)


@pytest.mark.parametrize("label", ["text/html", "text/plain", "application/octet-stream", "image/png"])
@pytest.mark.parametrize("junk", [b"", b"\r\n", b"Warning: headers already sent\n"])
def test_a_mislabelled_pdf_is_read(label, junk):
    assert "Tides" in read_document(junk + pdf("Tides"), URL, content_type=label).content


def test_wrapped_lines_and_split_words_are_joined():
    page = (
        "Results\n"
        "The instrument was left at the harbour mouth for the measure-\n"
        "ment of the tides, and a well-known gauge stood there beside\n"
        "it for comparison through the whole of the winter, a well-\n"
        "known season of storms.\n"
        "Another paragraph begins here and runs on to the very margin\n"
        "of the page.\n"
        "# Not a heading"
    )
    assert read_document(pdf(page), URL).content.split("\n\n")[1:] == [
        "Results\nThe instrument was left at the harbour mouth for the measurement of the tides, and a "
        "well-known gauge stood there beside it for comparison through the whole of the winter, a "
        "well-known season of storms.",
        "Another paragraph begins here and runs on to the very margin of the page.",
        "\\# Not a heading",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "• the first item of a list, as wide as a page is\n• the second item of a list, as wide as the page",
        "Northern harbours and their approaches 12 14\nSouthern harbours and their approaches 13 15",
    ],
)
def test_items_and_rows_keep_their_lines(text):
    assert read_document(pdf(text), URL).content == f"## Page 1\n\n{text}"


def test_two_thousand_pages():
    content = read_document(pdf(*(f"Text of page {number}" for number in range(1, 2001))), URL).content
    assert content.count("## Page ") == 2000
    assert content.endswith("## Page 2000\n\nText of page 2000")


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        (scanned_pdf(), UnsupportedContent, "scanned"),
        (encrypted_pdf(), UnsupportedContent, "encrypted"),
        (pdf("Text")[:150], UnreadablePage, "broken"),
        (b"%PDF-1.7\n" + bytes(range(256)) * 40, UnreadablePage, "broken"),
    ],
    ids=["scanned", "encrypted", "cut", "noise"],
)
def test_a_pdf_without_text_says_why(body, error, words):
    with pytest.raises(error, match=words):
        read_document(body, URL)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit of address space")
def test_a_bomb_is_stopped_by_the_memory_limit():
    with pytest.raises(TooLarge, match="memory"):
        read_document(pdf_bomb(), URL)
    assert "Next" in read_document(pdf("Next"), URL).content


def test_a_hung_pdf_ends_at_the_deadline_while_others_are_read():
    with ThreadPoolExecutor(6) as pool:
        hung = pool.submit(read_document, endless_pdf(), URL, deadline=time.monotonic() + 1.5)
        texts = pool.map(lambda number: read_document(pdf(f"Paper {number}"), URL).content, range(20))
        assert list(texts) == [f"## Page 1\n\nPaper {number}" for number in range(20)]
        with pytest.raises(DeadlineExceeded, match="PDF"):
            hung.result()
    assert len(workers()) <= 3


def test_a_worker_is_reused_gets_no_keys_and_is_replaced_when_it_dies(monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", "secret")
    for worker in workers():
        worker.kill()
        worker.wait()
    read_document(pdf("One"), URL)
    [worker] = workers()
    read_document(pdf("Two"), URL)
    assert workers() == [worker]
    assert "BRAVE_API_KEY" not in worker.environ()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_script_without_a_main_guard_forks_and_exits_during_a_hung_read(tmp_path):
    for name, body in {"parent": pdf("parent"), "child": pdf("child"), "hung": endless_pdf()}.items():
        (tmp_path / name).write_bytes(body)
    (tmp_path / "app").mkdir()
    (tmp_path / "pypdfium2.py").write_text("raise SystemExit('the current folder was on the path')")
    (tmp_path / "app" / "script.py").write_text(
        "import os, sys, threading, time, pathlib, groundwire\n"
        "def read(name):\n"
        "    document = groundwire.read_document(pathlib.Path(name).read_bytes(), '')\n"
        "    print(document.content.split()[-1], flush=True)\n"
        "read('parent')\n"
        "if not os.fork():\n"
        "    sys.exit(read('child'))\n"
        "os.wait()\n"
        "read('parent')\n"
        "threading.Thread(target=read, args=['hung'], daemon=True).start()\n"
        "time.sleep(0.2)\n"
    )
    done = subprocess.run([sys.executable, "app/script.py"], cwd=tmp_path, capture_output=True, timeout=50)
    assert (done.returncode, done.stdout.split()) == (0, [b"parent", b"child", b"parent"])
