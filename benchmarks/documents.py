"""Time each kind of document, and whole runs on large ones: python -m benchmarks.documents"""

import argparse
import html
import io
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
import tracemalloc
from collections.abc import Callable, Iterator
from email.message import EmailMessage
from functools import partial
from itertools import accumulate
from pathlib import Path

import docx
import openpyxl
import pptx
from reportlab.pdfgen.canvas import Canvas

from benchmarks import machine, print_table
from benchmarks.provider import Provider
from moot.documents import read_bytes, read_files, select_passages

BUDGET = 3000
FACT = "The penalty for late delivery is 4,200 euros a week."
QUESTION = "What are the penalties if they deliver late?"
# From a small process, since a child's peak of memory starts at its parent's.
_TIMED = """
import resource, subprocess, sys, time
start = time.monotonic()
subprocess.run(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - start, used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
"""


def paragraphs(size: int) -> list[str]:
    """About `size` bytes of made-up words with natural frequencies, and the fact two-thirds in."""
    rng = random.Random(size)
    words = ["".join(rng.choices("etaoinshrdlucm", k=rng.randint(2, 9))) for _ in range(20_000)]
    words[50:53] = ["late", "deliver", "week"]
    weights = list(accumulate(1 / place for place in range(1, len(words) + 1)))
    result: list[str] = []
    while size > 0:
        result.append(" ".join(rng.choices(words, cum_weights=weights, k=50)).capitalize() + ".")
        size -= len(result[-1]) + 1
    result.insert(len(result) * 2 // 3, FACT)
    return result


def as_lines(template: str, texts: list[str]) -> bytes:
    return "".join(template.format(n=n, text=text) for n, text in enumerate(texts)).encode()


def as_html(texts: list[str]) -> bytes:
    return as_lines("<div><p id='p{n}'>{text}</p></div>\n", [html.escape(t) for t in texts])


def as_pdf(texts: list[str]) -> bytes:
    lines = [line for text in texts for line in textwrap.wrap(text, 90)]
    canvas = Canvas(file := io.BytesIO())
    for start in range(0, len(lines), 50):
        page = canvas.beginText(40, 800)
        page.textLines(lines[start : start + 50])
        canvas.drawText(page)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def as_word(texts: list[str]) -> bytes:
    document = docx.Document()
    end = document.add_paragraph()
    for text in texts:
        end.insert_paragraph_before(text[:100]).add_run(text[100:]).bold = True
    document.save(file := io.BytesIO())
    return file.getvalue()


def as_workbook(texts: list[str]) -> bytes:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for n, text in enumerate(texts):
        sheet.append([n, n / 8, text[:100], text[100:200], text[200:]])
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_slides(texts: list[str]) -> bytes:
    deck = pptx.Presentation()
    for start in range(0, len(texts), 30):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.placeholders[1].text = "\n".join(texts[start : start + 30])
    deck.save(file := io.BytesIO())
    return file.getvalue()


def as_notebook(texts: list[str]) -> bytes:
    cells = [{"cell_type": "code", "source": "run()", "outputs": [{"text": t}]} for t in texts]
    return json.dumps({"cells": cells}).encode()


def as_email(texts: list[str]) -> bytes:
    message = EmailMessage()
    message.set_content("\n\n".join(texts), cte="base64")
    return bytes(message)


KINDS: dict[str, tuple[str, Callable[[list[str]], bytes]]] = {
    "Text": ("a.txt", partial(as_lines, "{text}\n\n")),
    "Markdown": ("a.md", partial(as_lines, "## {n}\n\n{text}\n\n")),
    "Code": ("a.py", partial(as_lines, 'def f{n}():\n    return "{text}"\n\n')),
    "CSV": ("a.csv", partial(as_lines, '{n},"{text}"\r\n')),
    "HTML": ("a.html", as_html),
    "PDF": ("a.pdf", as_pdf),
    "Word": ("a.docx", as_word),
    "Workbook": ("a.xlsx", as_workbook),
    "Slides": ("a.pptx", as_slides),
    "Notebook": ("a.ipynb", as_notebook),
    "Email": ("a.eml", as_email),
    "Coloured log": ("a.log", partial(as_lines, "\x1b[32m{n}\x1b[0m {text}\n")),
}


def cpu_time() -> float:
    """With that of child processes, which read PDFs."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def peak(read: Callable[[], object]) -> str:
    """The most MB that Python holds at once. libxml2's and PDFium's own memory is not seen."""
    tracemalloc.start()
    read()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{most / 1e6:.1f}"


def measure(name: str, data: bytes) -> str:
    """Median CPU milliseconds to read and to rank, after a run that loads the libraries."""
    reads, ranks = [], []
    for run in range(4):
        start = cpu_time()
        attachment = read_bytes(name, data)
        read = cpu_time()
        budget = min(BUDGET, len(attachment["text"]) // 8)
        # A different question each time, or the ranking would come from the cache.
        [shown], _ = select_passages(
            [attachment], QUESTION + " " * run, budget, lambda text: len(text) // 4
        )
        ranks.append(cpu_time() - read)
        reads.append(read - start)
        if FACT not in shown["text"]:
            raise SystemExit(f"The passage that answers the question was left out of {name}.")
    medians = [f"{statistics.median(times[1:]) * 1000:.1f}" for times in (reads, ranks)]
    return " / ".join([*medians, peak(partial(read_bytes, name, data))])


def measure_folder(count: int) -> str:
    """Median CPU milliseconds to read `count` files of 10 KB, 20 to a folder, with a .gitignore."""
    content, times = as_lines("# {text}\n", paragraphs(10_000)), []
    with tempfile.TemporaryDirectory() as root:
        Path(root, ".gitignore").write_text("".join(f"*.made{n}\n" for n in range(100)))
        for n in range(count - 1):
            Path(root, str(n // 20)).mkdir(exist_ok=True)
            Path(root, str(n // 20), f"{n}.py").write_bytes(content)
        for _ in range(4):
            start = cpu_time()
            if read_files([root])[0]["text"].count("[File: ") != count:
                raise SystemExit("A file of the folder was left out.")
            times.append(cpu_time() - start)
        most = peak(partial(read_files, [root]))
    return f"{count} files: {statistics.median(times[1:]) * 1000:.0f} ms and {most} MB"


def whole_run(name: str, files: dict[str, bytes], *flags: str) -> list[str]:
    """`moot ask` in a process of its own, with five members who differ and reply at once."""
    with Provider() as provider, tempfile.TemporaryDirectory() as root:
        (folder := Path(root, "attached")).mkdir()
        for file, content in files.items():
            (folder / file).write_bytes(content)
        command = [sys.executable, "-m", "moot", "ask", QUESTION, "--attach", str(folder), *flags]
        command += ["--max-cost", "1000", "--json"]
        done = subprocess.run(
            [sys.executable, "-c", _TIMED, *command],
            env=provider.environment(f"{root}/home"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        result = json.loads(done.stdout or "{}")
        if result.get("coverage") != 1 or not result["evidence"]:
            raise SystemExit(f"The run on {name} did not read and quote all of it.")
        seconds, cpu, kilobytes = map(float, done.stderr.split()[-3:])
        (account,) = provider.accounts.values()
        stored = sum(it.stat().st_size for it in Path(root, "home").glob("moot.db*"))
    times = [f"{it:.1f}" for it in (seconds, cpu)]
    sizes = [f"{kilobytes / 1024:.0f}", f"{stored / 1e6:.1f}"]
    return [name, str(account.calls), f"{account.prompt_tokens:,}", *times, *sizes]


def whole_runs(sizes: list[int]) -> Iterator[list[str]]:
    for size in sizes:
        yield whole_run(f"{size:,} KB", {"a.txt": as_lines("{text}\n", paragraphs(size * 1000))})
    texts = paragraphs(1_000_000)
    files = {f"{n}.py": as_lines("# {text}\n", texts[n::500]) for n in range(500)}
    yield whole_run("500 files, 1,000 KB", files)
    yield whole_run("The same, 32,000-token window", files, "--context-window", "32000")


def time_kinds(sizes: list[int]) -> None:
    samples = [paragraphs(size * 1000) for size in sizes]
    print("CPU milliseconds to read / to rank / MB held while reading\n")
    print("| Kind |", " | ".join(f"{size:,} KB" for size in sizes), "|")
    print("| --- |" + " --- |" * len(sizes))
    for kind, (name, write) in KINDS.items():
        print(f"| {kind} |", " | ".join(measure(name, write(texts)) for texts in samples), "|")
    print("\nA folder of", ", ".join(map(measure_folder, (50, 500, 1000))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kb", type=int, nargs="+", default=[100, 1000], help="sizes of text")
    parser.add_argument("--only-runs", action="store_true", help="leave out the kinds of file")
    sizes = (options := parser.parse_args()).kb
    if not options.only_runs:
        time_kinds(sizes)
    header = ["Attached", "Calls", "Tokens sent", "Seconds", "CPU seconds", "Peak MB", "Stored MB"]
    print_table("Whole runs", header, whole_runs(sizes))
    print(f"\n{machine()}")


if __name__ == "__main__":
    main()
