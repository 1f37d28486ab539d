"""Finds the hunks of a unified diff, wherever in a text they are."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

_HEADER = re.compile(
    r"^--- (?P<old>[^\t\n]+).*\n\+\+\+ (?P<new>[^\t\n]+).*$"
    r"|^@@ -\d+(?:,(?P<olds>\d{1,9}))? \+(?P<start>\d{1,9})(?:,(?P<news>\d{1,9}))? @@.*\n",
    re.MULTILINE,
)
_LINE = re.compile(r"[-+ \\].*\n?|\n")  # Editors strip the space from a blank line.
_NO_FILE = "/dev/null"


class DiffLine(NamedTuple):
    start: int
    end: int
    marker: str
    file: str
    number: int
    """Its line in the new file. A removed line has that of the line now in its place."""


def diff_lines(text: str) -> Iterator[DiffLine]:
    """Each line of each hunk. Hunks are counted out, so that none of them passes for a header."""
    file, at = "", 0
    if "\n@@ -" not in text:
        return
    while header := _HEADER.search(text, at):
        at = header.end()
        if header["new"]:
            file = _file(_unquoted(header["old"]), _unquoted(header["new"]))
            continue
        olds, news = int(header["olds"] or 1), int(header["news"] or 1)
        number = int(header["start"]) + (news == 0)  # An empty side names the line before it.
        while file and (olds > 0 or news > 0) and (line := _LINE.match(text, at)):
            marker, at = line[0][0], line.end()
            yield DiffLine(line.start(), at, marker, file, number)
            olds -= marker not in "+\\"
            news -= marker not in "-\\"
            number += marker not in "-\\"


def _file(old: str, new: str) -> str:
    name = old if new == _NO_FILE else new
    # git puts a/ and b/, or another pair of letters, before the two names.
    has_prefixes = old[0] != new[0] and all(it == _NO_FILE or it[1:2] == "/" for it in (old, new))
    return name[2:] if has_prefixes else name


def _unquoted(name: str) -> str:
    """git writes a name that isn't ASCII as a C string."""
    if not re.fullmatch(r'"(?:[ -\[\]-~]|\\[0-3][0-7]{2}|\\["\\])+"', name):
        return name
    return codecs.decode(name[1:-1], "unicode_escape").encode("latin-1").decode(errors="replace")
