"""The text of a Word document.

python-docx opens the package. Its own `text` leaves out text boxes, footnotes, tracked
insertions and content controls, so the paragraphs are walked here.
"""

from collections.abc import Iterator
from typing import Any

from moot.documents import marks
from moot.documents.office_parts import children, xml
from moot.documents.word_numbering import Numbering, attribute

# The end of a part's content type, and the heading that its text is shown under.
_SECTIONS = {
    ".header+xml": "Header",
    ".footer+xml": "Footer",
    ".footnotes+xml": "Footnotes",
    ".endnotes+xml": "Endnotes",
    "wordprocessingml.comments+xml": "Comments",
    ".diagramData+xml": "Diagram",
}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTES = {"footnote": "^", "endnote": "^e", "comment": "^c"}
_REFERENCES = {f"{note}Reference": mark for note, mark in _NOTES.items()}
_GRAPHICS = {
    "blip": marks.PICTURE,
    "imagedata": marks.PICTURE,
    "chart": marks.CHART,
    "OLEObject": marks.EMBEDDED_FILE,
}


def read_word(body: Any, parts: list[Any]) -> str:
    """The body in order, then headers, footers, notes and comments, each under a heading."""
    walker = _Walker(Numbering(_root(parts, ".numbering+xml"), _root(parts, ".styles+xml")))
    sections = ["\n".join(walker.lines(xml(body)))]
    # A letterhead around a scan is still a scan.
    if not walker.has_text:
        return ""
    for kind, heading in _SECTIONS.items():
        for part in parts:
            if part.content_type.endswith(kind) and (lines := list(walker.lines(xml(part)))):
                sections.append("\n".join([f"[{heading}]", *lines]))
    return "\n\n".join(dict.fromkeys(filter(None, sections)))


def _root(parts: list[Any], kind: str) -> Any:
    return next((xml(part) for part in parts if part.content_type.endswith(kind)), None)


class _Walker:
    """Turns XML into lines: one for each paragraph or table row."""

    def __init__(self, numbering: Numbering) -> None:
        self._numbering = numbering
        self.has_text = False

    def lines(self, element: Any) -> Iterator[str]:
        for tag, child in children(element):
            if tag == "p":
                label = self._numbering.label(child)
                floating: list[str] = []
                if (text := "".join(self._runs(child, floating))).strip():
                    yield label + text.rstrip()
                yield from floating
            elif tag == "tr":
                if any(cells := list(self._cells(child))):
                    yield " | ".join(cells)
            elif tag in _NOTES:
                if note := " ".join(self.lines(child)).strip():
                    yield f"[{_NOTES[tag]}{attribute(child, 'id')}]: {note}"
            elif tag == "altChunk":
                yield marks.unread(marks.EMBEDDED_FILE)
            else:
                yield from self.lines(child)

    def _cells(self, row: Any) -> Iterator[str]:
        for tag, child in children(row):
            if tag == "tc":
                yield " ".join(self.lines(child))
                # A merged cell still takes up its columns; Word allows 63.
                span = attribute(child.find("{*}tcPr/{*}gridSpan"), "val") or "1"
                yield from [""] * (min(int(span), 63) - 1)
            else:
                yield from self._cells(child)

    def _runs(self, element: Any, floating: list[str]) -> Iterator[str]:
        """A paragraph's text. Text boxes and image descriptions are added to `floating`."""
        for tag, child in children(element):
            if tag in ("t", "delText"):
                text = child.text or ""
                self.has_text = self.has_text or bool(text.strip())
                yield text
            elif tag in _CHARACTERS:
                yield _CHARACTERS[tag]
            elif tag in _REFERENCES:
                yield f"[{_REFERENCES[tag]}{attribute(child, 'id')}]"
            elif tag in ("del", "moveFrom"):
                if deleted := "".join(self._runs(child, floating)):
                    yield f"[deleted: {deleted}]"
            elif tag == "txbxContent":
                floating += self.lines(child)
            elif tag == "docPr" and child.get("descr"):
                floating.append(f"[{child.get('descr')}]")
            elif tag in _GRAPHICS:
                floating.append(marks.unread(_GRAPHICS[tag]))
            elif tag == "r":
                yield _formatted("".join(self._runs(child, floating)), child.find("{*}rPr"))
            elif tag not in ("pPr", "rPr"):
                yield from self._runs(child, floating)


def _formatted(text: str, properties: Any) -> str:
    """Mark the formatting that changes meaning: a raised 6 after 10 must not read as 106."""
    if properties is None or not text.strip():
        return text
    for child in properties.iterchildren("{*}vertAlign", "{*}strike", "{*}dstrike"):
        value = attribute(child, "val")
        if value == "superscript" and not text.startswith("[^"):
            text = f"^{text}"
        elif child.tag.endswith("strike") and value not in ("0", "false", "off"):
            text = f"~~{text}~~"
    return text
