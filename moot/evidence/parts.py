"""Sizes up attachments, and cuts them into parts. A span counts through all of them in turn."""

import math
from collections.abc import Iterator, Sequence

from moot.documents import Attachment, marks
from moot.documents.folders import EXPECTED
from moot.errors import CallError
from moot.protocol.transcript import Extent

# Attachments that come to no more than this go whole to every call.
SMALL_BYTES = 40_000
# Models miss more in a longer prompt, and some providers charge more a token for it.
MOST_PART_BYTES = 300_000
FEWEST_PART_BYTES = 400
MOST_PARTS = 1000
# Each part repeats the end of the one before, so that a clause on the border is whole in one.
OVERLAP_CHARACTERS = 600
# What a picture that can't be read counts for. A page or a file counts as an average one.
PICTURE_CHARACTERS = 200
_PICTURES = (marks.PICTURE, marks.CHART, marks.EMBEDDED_FILE)


def bytes_in(text: str) -> int:
    return len(text if text.isascii() else text.encode())


def small_ones(attachments: Sequence[Attachment], most: int = SMALL_BYTES) -> list[Attachment]:
    """The smallest, as many as come to `most` bytes, in their own order."""
    kept, left = [], min(most, SMALL_BYTES)
    for index in sorted(range(len(attachments)), key=lambda it: len(attachments[it]["text"])):
        if (left := left - bytes_in(attachments[index]["text"][: left + 1])) < 0:
            break
        kept.append(index)
    return [attachments[it] for it in sorted(kept)]


def companions(attachments: Sequence[Attachment], room: int) -> list[Attachment]:
    """What goes along with every part: a short policy, say, that a long contract is held to."""
    return small_ones(attachments, room // 4)


def split(attachments: Sequence[Attachment], span: Extent | None, room: int) -> list[Extent]:
    """Parts of about one size that cover `span`, or all, each within `room` with its companions."""
    text = "".join(it["text"] for it in attachments)
    start, end = (span.start, span.end) if span else (0, len(text))
    total = bytes_in(text[start:end])
    room -= sum(bytes_in(it["text"]) for it in companions(attachments, room))
    room = min(room, MOST_PART_BYTES, total * 4 // 5)  # What overflowed must come out shorter.
    if room < FEWEST_PART_BYTES:
        raise CallError(
            "Its context has no room for the attachments. Shorten the question, or use a model "
            "with a larger `context_window`."
        )
    slack = min(OVERLAP_CHARACTERS, room // 16)
    if (count := math.ceil(total / (room - 3 * slack))) > MOST_PARTS:
        raise CallError(
            f"It would read the attachments in {count:,} parts, and the limit is {MOST_PARTS:,}. "
            "Attach less, use a model with a larger window, or pass --skim."
        )
    size, parts = total // count + 3 * slack, list[Extent]()
    while True:
        reach = start + len(text[start : start + size].encode()[:size].decode(errors="ignore"))
        if reach >= end:
            return [*parts, Extent(start=start, end=end)]
        back = slack * (reach - start) // size
        cut = _break_between(text, reach - back, reach)
        parts.append(Extent(start=start, end=cut))
        start = _break_between(text, cut - 2 * back, cut - back)


def _break_between(text: str, first: int, last: int) -> int:
    """The end of the last line there, or else of the last word."""
    return next((at + 1 for gap in "\n " if (at := text.rfind(gap, first, last)) >= 0), last)


def pieces(
    attachments: Sequence[Attachment], span: Extent | None
) -> Iterator[tuple[int, int, int]]:
    """For each attachment that the span touches: its index, and the start and end within it."""
    before = 0
    for index, length in enumerate(len(it["text"]) for it in attachments):
        start, end = (span.start - before, span.end - before) if span else (0, length)
        if end > 0 and start < length:
            yield index, max(start, 0), min(end, length)
        before += length


def share_with_text(attachments: Sequence[Attachment]) -> float:
    """How much of what was attached became text: less than all, with a scanned page, say."""
    length, lost = 0, 0.0
    for text in (it["text"] for it in attachments):
        length += len(text)
        if binary := len(marks.binary_changes(text)):
            lost += len(text) * binary / max(text.count("\ndiff ") + 1, binary)
        is_marked = marks.HEADING.match(text)
        if "[Not " not in text or ("\n@@ -" in text and not is_marked):  # No reader marks a diff.
            continue
        average = len(text) / (len(marks.HEADING.findall(text)) if is_marked else 1)
        for part, file in marks.UNREAD.findall(text):
            if part.startswith(_PICTURES):
                lost += PICTURE_CHARACTERS
            elif not file.endswith(tuple(f"({it})" for it in (*EXPECTED, "empty"))):
                lost += average
    return length / (length + lost) if lost else 1
