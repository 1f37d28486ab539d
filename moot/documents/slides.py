"""The text of a PowerPoint presentation.

python-pptx has no way to comments, diagrams or equations, so the slides' XML is walked here.
"""

from collections.abc import Iterator
from typing import Any

from moot.documents import marks
from moot.documents.attachment import check_text_length
from moot.documents.drawing import drawn_lines
from moot.documents.office_parts import linked, related, too_large, xml

# A part may be shared, but a file that has each parsed many times over is made to waste time.
_MAX_PARSED_BYTES = 128 * 1024 * 1024


def read_slides(presentation: Any, name: str) -> str:
    """Each slide in the order shown, hidden ones too, with its notes and comments."""
    sections, characters, parsed = [], 0, 0
    for number, entry in enumerate(xml(presentation).iterfind("{*}sldIdLst/{*}sldId"), start=1):
        slide = linked(presentation, entry)
        parts = related(slide, "chart", "chartEx", "diagramData", "notesSlide", "comments")
        parsed += len(slide.blob) + sum(len(part.blob) for part in parts)
        if parsed > _MAX_PARSED_BYTES:
            raise too_large(name)
        sections.append(marks.section(f"Slide {number}", "\n".join(_lines(slide))))
        check_text_length(characters := characters + len(sections[-1]), name)
    return "\n\n".join(sections)


def _lines(slide: Any) -> Iterator[str]:
    lines = list(drawn_lines(slide))
    for diagram in related(slide, "diagramData"):
        lines += drawn_lines(diagram)
    if lines and xml(slide).get("show") in ("0", "false"):
        yield "[Hidden]"
    yield from lines
    for heading, kind in (("[Notes]", "notesSlide"), ("[Comments]", "comments")):
        if remarks := [line for part in related(slide, kind) for line in _remarks(part)]:
            yield from (heading, *remarks)


def _remarks(part: Any) -> Iterator[str]:
    root = xml(part)
    # A notes page repeats the slide's number, and older comments are plain text.
    numbers = {it.findtext("{*}t") for it in root.iterfind(".//{*}fld[@type='slidenum']")}
    yield from (line for line in drawn_lines(part) if line not in numbers)
    yield from (it.text for it in root.iterfind("{*}cm/{*}text") if it.text)
