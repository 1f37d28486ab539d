"""What the readers add to a document's text: where each part starts, and what was not read."""

import re
from collections import Counter

from moot.text import clean, one_line

PICTURE = "a picture"
CHART = "a chart"
EMBEDDED_FILE = "an embedded file"

# A line of its own that starts a part. Only a text that opens with one has parts.
HEADING = re.compile(
    r"^\[(?:(?:Page|Slide) \d{1,7}|Cell \d{1,7}: \w+|(?:Sheet|File): .+|Email(?: \d{1,7})?)\]$",
    re.MULTILINE,
)
# Starts a row of a sheet, and names its first cell.
ROW = re.compile(r"^\[([A-Z]{1,3})(\d{1,7})\](?= )", re.MULTILINE)
CELL_SEPARATOR = " | "
UNREAD = re.compile(
    rf"\[Not read: ((?:{PICTURE} on )?page \d{{1,7}}|{PICTURE}|{CHART}|{EMBEDDED_FILE})\]"
    r"|^\[Not attached: (.{1,600})\]$",
    re.MULTILINE,
)
# How a diff says that it leaves a change out. Of a deleted file there is nothing to read.
_BINARY_CHANGE = re.compile(
    r"^Binary files .{1,4096}? and (?!/dev/null )(.{1,4096}) differ$"
    r"|^diff --git .*? (\S+)\n(?!deleted )(?:(?!diff )[a-z].*\n){0,8}GIT binary patch$",
    re.MULTILINE,
)
_CONTENT = re.compile(r"[^\s,;\ufeff\u200b]")  # A spreadsheet saves empty rows as ",,,".


def section(heading: str, text: str) -> str:
    """`text` under a heading. A line in it that looks like one is escaped, to start no part."""
    escaped = HEADING.sub(r"\\\g<0>", clean(text))
    return f"{_heading(heading)}\n{escaped}".rstrip("\n")


def file_section(name: str, text: str) -> str:
    """A file within a folder or an email, which keeps its own pages, slides or sheets."""
    if not HEADING.match(text):
        return section(f"File: {name[-300:]}", text)
    # Files within it go under its name, so that none can pass for one of its neighbours.
    opening = _heading(f"File: {name[-300:]}")
    return opening + f"\n{text}".replace("\n[File: ", f"\n{opening[:-1]}/")


def unread(what: str) -> str:
    """Stands for a part that could not be read, so that a model knows of the hole."""
    return f"[Not read: {what}]"


def unattached(name: str, reason: str) -> str:
    """A line that stands for a file that was left out of a folder or an email."""
    return _heading(f"Not attached: {name[-300:]} ({reason[:280]})")


def binary_changes(text: str) -> list[str]:
    """The files that a diff changes without showing how. One NUL byte makes code such a file."""
    if HEADING.match(text) or not ("Binary files " in text or "GIT binary patch" in text):
        return []
    names = (shown or patched for shown, patched in _BINARY_CHANGE.findall(text))
    return [it.strip('"').removeprefix("b/") for it in names]


def unread_parts(text: str) -> list[str]:
    """What `text` says was left out of it, each once."""
    counts = Counter(f"{it} (a binary change)" for it in binary_changes(text))
    if "[Not " in text:
        counts.update(part or file for part, file in UNREAD.findall(text))
    return [part if count == 1 else f"{part} ({count} times)" for part, count in counts.items()]


def has_content(text: str) -> bool:
    """Whether there is more to `text` than marks and blanks."""
    lines = (line[0] for line in re.finditer(".+", text))
    is_marked = HEADING.match(text)
    return any(
        _CONTENT.search(UNREAD.sub("", line))
        for line in lines
        if not (is_marked and HEADING.match(line))
    )


def _heading(words: str) -> str:
    return f"[{one_line(words)}]"
