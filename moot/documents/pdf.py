"""The text of a PDF, read by PDFium in a process of its own.

A small PDF can unpack into gigabytes, and PDFium is not thread-safe. A child process can be
limited and stopped, and takes no other run down with it.
"""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from moot.documents import marks
from moot.documents.attachment import MAX_ATTACHMENT_BYTES
from moot.errors import InputError, SetupError

_MAX_MEMORY = 1024 * 1024 * 1024
_MAX_SECONDS = 60
_INHERITED = ("PYTHON", "PATH", "HOME", "LD_", "DYLD_", "SYSTEMROOT", "APPDATA", "LC_")
_PROBLEMS = {
    "encrypted": "is encrypted. Save a copy without a password.",
    "damaged": "is damaged or is not a PDF. Export it again.",
}


def read_pdf(data: bytes, name: str) -> str:
    """All the text in page order, under a mark for each page, and with a note of its pictures."""
    pages = _pages(data, name)
    # Slides with a few words over a picture differ from page to page; a scanner's stamp does not.
    stamps = {re.sub(r"[\d\s]", "", text) for text, is_picture, _ in pages if is_picture}
    if len(stamps - {""}) <= 1 and all(is_picture or not text for text, is_picture, _ in pages):
        return ""
    sections = []
    for number, (text, is_picture, has_picture) in enumerate(pages, start=1):
        if is_picture:
            text += f"\n{marks.unread(f'page {number}')}"
        elif has_picture:
            text += f"\n{marks.unread(f'{marks.PICTURE} on page {number}')}"
        if text:
            sections.append(marks.section(f"Page {number}", text.lstrip()))
    return "\n\n".join(sections)


def _pages(data: bytes, name: str) -> list[tuple[str, bool, bool]]:
    if find_spec("pypdfium2") is None:
        raise SetupError(f"Reading {name} needs pypdfium2. Run: pip install pypdfium2")
    worker = Path(__file__).with_name("pdf_worker.py")
    # -P keeps this folder off the import path, where html.py would hide the standard module.
    command = [sys.executable, "-P", str(worker), str(_MAX_MEMORY), str(MAX_ATTACHMENT_BYTES)]
    # It parses a stranger's file, so it gets no key: only what Python needs to start.
    environment = {name: it for name, it in os.environ.items() if name.startswith(_INHERITED)}
    try:
        done = subprocess.run(
            command,
            env=environment,
            input=data,
            capture_output=True,
            timeout=_MAX_SECONDS,
            check=True,
        )
    except (subprocess.TimeoutExpired, subprocess.CalledProcessError) as error:
        raise InputError(
            f"{name} could not be read within {_MAX_SECONDS} s and {_MAX_MEMORY >> 20} MB of "
            "memory. Split it, or export it again."
        ) from error
    # The result is the last line, whatever a site hook printed before it.
    result = json.loads(done.stdout.splitlines()[-1])
    if "error" in result:
        raise InputError(f"{name} {_PROBLEMS[result['error']]}")
    return list(map(tuple, result["pages"]))
