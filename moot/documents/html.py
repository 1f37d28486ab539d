"""The text of an HTML page, through lxml. Styles are never applied, so nothing is hidden."""

import re
from collections.abc import Mapping

from lxml import etree

from moot.documents.marks import EMBEDDED_FILE, PICTURE, unread
from moot.errors import InputError

# The parser searches all open elements for each end tag, so depth makes it quadratic.
_MAX_DEPTH = 2000
_CHUNK = 16_384
_CODE = {"script", "style"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "br", "caption", "dd", "details"),
    *("dialog", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form"),
    *("header", "hr", "legend", "li", "main", "nav", "noscript", "ol", "option", "p", "pre"),
    *("section", "summary", "table", "template", "textarea", "title", "tr", "ul", *_HEADINGS),
}
_MARKS = {"del": "~~", "s": "~~", "strike": "~~"}
_NOT_TEXT = {
    **dict.fromkeys(("img", "svg", "canvas", "video"), PICTURE),
    **dict.fromkeys(("object", "embed", "iframe", "audio"), EMBEDDED_FILE),
}
_PROSE_ATTRIBUTES = ("alt", "title", "aria-label", "placeholder")
_CONDITION = re.compile(r"^\[if [^\]]*\]>?|(<!)?\[endif\]$|</?[a-zA-Z][^<>]*>")
_SPACE = re.compile(r"[ \t\n\f]+")


def read_html(markup: str, name: str) -> str:
    """One line per block or table row. Comments and labels follow their line, in brackets."""
    if not markup:
        return ""
    page = _Page()
    parser = etree.HTMLParser(target=page, encoding="utf-8", no_network=True, huge_tree=True)
    for start in range(0, len(markup), _CHUNK):
        parser.feed(markup[start : start + _CHUNK].encode())
        if page.depth > _MAX_DEPTH:
            raise InputError(f"{name} is nested too deeply to read. Save it as text or PDF.")
    parser.close()
    if any(entry.level == etree.ErrorLevels.FATAL for entry in parser.feed_error_log):
        raise InputError(f"{name} can't be read to the end as HTML. Save it as text or PDF.")
    return "\n".join(page.lines) if page.has_text else ""


class _Page:
    """Collects lines from the parser's events, so no tree is built."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.has_text = False
        self.depth = 0
        self._next_items: list[int | None] = []  # For each open list; None if it has bullets.
        self._line: list[str] = []
        self._asides: list[str] = []
        self._unread: list[str] = []
        self._prefix = ""
        self._in_code = False
        self._in_title = False
        self._pre_depth = 0
        self._cell_depth = 0
        self._cells_in_row = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._in_code, self._in_title = tag in _CODE, tag == "title"
        self.depth += 1
        self._boundary(tag)
        if tag == "pre":
            self._pre_depth += 1
        elif tag == "tr":
            self._cells_in_row = 0
        elif tag in ("td", "th"):
            self._line.append(" | " if self._cells_in_row else "")
            self._cells_in_row += 1
            self._cell_depth += 1
        elif tag == "sup":
            self._line.append("^")  # Otherwise 10<sup>6</sup> would read as 106.
        elif tag in ("ol", "ul"):
            start = re.fullmatch(r"\d{1,9}", attributes.get("start", ""))
            self._next_items.append(None if tag == "ul" else int(start[0]) if start else 1)
        elif not self._cell_depth and (tag == "li" or tag in _HEADINGS):
            self._prefix = _HEADINGS.get(tag) or self._item_label()
        if tag in _NOT_TEXT:
            self._unread.append(unread(_NOT_TEXT[tag]))
        if attributes:
            self._asides += [attributes.get(key, "") for key in _PROSE_ATTRIBUTES]
            if tag == "input":
                self._asides.append(attributes.get("value", ""))
            elif tag == "meta" and attributes.get("name", "").lower() == "description":
                self._asides.append(attributes.get("content", ""))

    def end(self, tag: str) -> None:
        self._in_code = self._in_title = False
        self.depth -= 1
        self._boundary(tag)
        if tag == "pre":
            self._pre_depth -= 1
        elif tag in ("td", "th"):
            self._cell_depth -= 1
        elif tag in ("ol", "ul"):
            self._next_items.pop()
        elif tag == "li" or tag in _HEADINGS:
            self._prefix = ""

    def data(self, text: str) -> None:
        if not self._in_code:
            self._line.append(text)
            # A page drawn by scripts has a title and nothing else.
            self.has_text = self.has_text or (bool(text.strip()) and not self._in_title)

    def comment(self, text: str) -> None:
        # The parser reports an XHTML page's <?xml ...?> line as a comment.
        if text.startswith("?xml"):
            return
        # Word and Outlook put pages of settings in conditional comments: keep only their words.
        if text.startswith(("[if ", "[endif]")):
            self._asides.append(_CONDITION.sub(" ", text))
        else:
            self._asides.append(text)

    def close(self) -> None:
        self._end_line()

    def _item_label(self) -> str:
        if not self._next_items or (number := self._next_items[-1]) is None:
            return "- "
        self._next_items[-1] = number + 1
        return f"{number}. "

    def _boundary(self, tag: str) -> None:
        if tag in _MARKS:
            self._line.append(_MARKS[tag])
        elif tag == "br" and self._pre_depth:
            self._line.append("\n")
        elif tag in _BLOCKS and self._cell_depth and tag not in ("tr", "pre"):
            self._line.append(" ")
        elif tag in _BLOCKS:
            self._end_line()

    def _end_line(self) -> None:
        line = "".join(self._line)
        line = line.strip("\n") if self._pre_depth else _SPACE.sub(" ", line).strip()
        if line.replace("|", "").strip():
            self.lines.append(self._prefix + line)
            self._prefix = ""
        self.lines += [f"[{' '.join(aside.split())}]" for aside in self._asides if aside.strip()]
        self.lines += self._unread
        self._line, self._asides, self._unread = [], [], []
