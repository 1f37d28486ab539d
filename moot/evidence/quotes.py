"""Finds a member's quote in the attachments, and gives the source's own words and their place."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from moot.documents import Attachment, marks
from moot.evidence.folding import SKIP, STOP, UNSPACED, FoldedText, plain
from moot.evidence.places import Outline
from moot.text import storable

MAX_QUOTE_CHARACTERS = 4000
_SURROUNDING_CHARACTERS = 300
# Each occurrence costs the quote's length to check, and a repetitive text has one at every step.
_MAX_OCCURRENCES = 2000
_NEARBY = 60

_WORD = rf"[^\W{UNSPACED}]"
_NOT = r"(?:\b(?:not|never|cannot)|n't)"
# Where a quote may not start or end, since what it leaves out there changes what it says.
# STOP stands for the cut.
_BAD_START = re.compile(
    rf"(?:{_NOT}|\b(?:no|nor|neither|without))(?: +\w+){{0,2}} +{STOP}"
    rf"|{_NOT} *\n *{STOP}(?-i:[a-z])|[不未非无無没沒]{STOP}|!{STOP}[\w(]|[!<>=]{STOP}[=>]"
    rf"|(?:[-.^<≤≥±]|\s>|\d[,:/]){STOP}[$€£]?\d|\d {STOP}\d{{3}}\b",
    re.IGNORECASE,
)
_BAD_END = re.compile(
    rf"\w{STOP}(?:'t\b| +(?:not|never)\b)|[!<>=]{STOP}=|\d[.,]{STOP}\d"
    rf"|\d{STOP}(?:[-.,:/^]\d| ?%| \d{{3}}\b| (?:thousand|[mb]illion|trillion)\b)",
    re.IGNORECASE,
)
_UNREAD_LINE = re.compile(f"^(?:{marks.UNREAD.pattern})$", re.MULTILINE)
_STRUCK = re.compile(r"(?<!~)~~[^~\n]+~~|\[deleted: [^\]]*\]?")


@dataclass(frozen=True)
class FoundQuote:
    """A quote that is in an attachment."""

    attachment: str
    source: str
    """The attachment's name or, within a folder, an email or a diff, the file's."""
    place: str
    """Where it starts: "page 3", "line 12", "slide 2", "sheet Costs, cell B7"."""
    text: str
    """The source's own spelling and spacing."""
    surroundings: str
    """The quote within the text around it, as models were shown that."""
    is_removed: bool
    """Whether a diff removes it or its author struck it out. Its `place` then says so."""


class QuoteFinder:
    """Keep one for a set of attachments: the first search prepares them, and the rest are quick."""

    def __init__(self, attachments: Sequence[Attachment]) -> None:
        self._sources = [_Source(attachment) for attachment in attachments]

    def outline(self, index: int) -> Outline:
        return self._sources[index].outline

    def find(
        self, quote: str, source: str = "", within: Mapping[int, tuple[int, int]] | None = None
    ) -> FoundQuote | None:
        """The quote, or None if no attachment says that.

        Of several occurrences the best is in the file named `source`, then in a line that a diff
        adds, then not removed, then first. `within` keeps the search to a range of some
        attachments, by their index.
        """
        if len(quote) > MAX_QUOTE_CHARACTERS:
            return None
        within = within or {at: (0, len(it.text)) for at, it in enumerate(self._sources)}
        for wanted in map(FoldedText, _wordings(quote)):
            found = (
                it for at in within for it in self._sources[at].occurrences(wanted, *within[at])
            )
            if best := min(found, key=lambda it: it.rank(source), default=None):
                return best.quote()
        return None


def _wordings(quote: str) -> Iterator[str]:
    """As given; without quotation marks around it; and with a sentence's first letter changed."""
    given = plain(storable(quote)).strip(f" \n{SKIP}")
    if not re.search(r"\w", given):
        return
    is_wrapped = given[0] == given[-1] and given[0] in "\"'`"
    for wording in dict.fromkeys([given, given.strip(given[0]).strip() if is_wrapped else given]):
        yield wording
        if re.match(r"[^\W\d_][a-z]* +\w+ +\w", wording):
            yield wording[0].swapcase() + wording[1:]


class _View:
    """A source's text with parts masked, ready to search."""

    def __init__(self, text: str, masks: Iterable[tuple[int, int, str]]) -> None:
        pieces, at = [], 0
        for start, end, mask in sorted(masks):
            start = max(start, at)
            pieces += [text[at:start], mask * (end - start)]
            at = max(at, end)
        self.text = "".join([*pieces, text[at:]])
        self._folded = FoldedText(self.text)

    def spans(self, wanted: FoldedText, first: int, last: int) -> Iterator[tuple[int, int]]:
        key, at, limit = self._folded.key, self._folded.index(first) - 1, self._folded.index(last)
        for _ in range(_MAX_OCCURRENCES):
            if (at := key.find(wanted.key, at + 1, limit)) < 0:
                return
            after = at + len(wanted.key)
            if _is_inside_a_word(key, at) or _is_inside_a_word(key, after):
                continue
            start, end = self._folded.span(at, after)
            while re.match("[\u0300-\u036f]", self.text[end : end + 1]):
                end += 1
            # Measured in the key, so that a long removed line can't hide the word before it.
            left, right = self._folded.span(max(at - _NEARBY, 0), after + _NEARBY)
            before = self._cut(left, start, start + _NEARBY)
            rest = self._cut(max(end - _NEARBY, 0), end, right)
            is_cut = _BAD_START.search(before) or _BAD_END.search(rest)
            if not is_cut and self._folded.hyphens_agree(wanted, at):
                yield start, end

    def _cut(self, left: int, at: int, right: int) -> str:
        sides = (self.text[left:at], self.text[at:right])
        return STOP.join(plain(side).replace(SKIP, "").replace(STOP, "\n\n") for side in sides)


def _is_inside_a_word(key: str, at: int) -> bool:
    return at > 0 and bool(re.fullmatch(_WORD * 2, key[at - 1 : at + 1]))


class _Source:
    def __init__(self, attachment: Attachment) -> None:
        self.name, self.text = attachment["name"], storable(attachment["text"])

    @cached_property
    def outline(self) -> Outline:
        return Outline(Attachment(name=self.name, text=self.text))

    @cached_property
    def struck(self) -> bytearray:
        """1 for each character that is struck out."""
        flags = bytearray(len(self.text))
        for match in _STRUCK.finditer(self.text):
            flags[match.start() : match.end()] = b"\1" * len(match[0])
        return flags

    def occurrences(self, wanted: FoldedText, first: int, last: int) -> Iterator["_Occurrence"]:
        for hidden, view in self._views.items():
            for start, end in view.spans(wanted, first, last):
                lines = self.outline.diff_between(start, end)
                # A quote with no marker in it is judged by one side, where its neighbours are.
                if lines and not hidden and not any(start <= it.start for it in lines):
                    continue
                markers = {line.marker for line in lines} - {hidden}
                # Without a removed line, old text would only leave out what the diff adds.
                if hidden != "+" or "-" in markers:
                    yield _Occurrence(self, view, start, end, markers)

    @cached_property
    def _views(self) -> dict[str, _View]:
        """By the marker of the lines that each hides: a diff's new side, all, and its old side."""
        # A sentence may run over the end of a page. What the readers added is nobody's words.
        masks = [
            (it.start, it.body, SKIP if it.heading.startswith("Page ") else STOP)
            for it in self.outline.sections
        ]
        masks += [(*mark.span(), STOP) for mark in _UNREAD_LINE.finditer(self.text)]
        return {
            hidden: _View(self.text, [*masks, *self._diff_masks(hidden)])
            for hidden in (("-", "", "+") if self.outline.diff else ("",))
        }

    def _diff_masks(self, hidden: str) -> Iterator[tuple[int, int, str]]:
        for line in self.outline.diff if hidden else ():
            if line.marker in (hidden, "\\"):
                yield line.start, line.end, SKIP
            elif line.marker != "\n":
                yield line.start, line.start + 1, SKIP


@dataclass(frozen=True)
class _Occurrence:
    source: _Source
    view: _View
    start: int
    end: int
    markers: set[str]
    """Those of the diff's lines that it covers."""

    @property
    def is_removed(self) -> bool:
        if self.markers:
            return "-" in self.markers and "+" not in self.markers
        return self.source.struck.find(0, self.start, self.end) < 0

    def rank(self, named: str) -> tuple[bool, bool, bool]:
        names = (self.source.outline.file(self.start), self.source.name)
        is_named = any(f"/{name}".endswith(f"/{named}") for name in names)
        return not is_named, "+" not in self.markers, self.is_removed

    def quote(self) -> FoundQuote:
        outline = self.source.outline
        return FoundQuote(
            attachment=self.source.name,
            source=outline.file(self.start),
            place=outline.place(self.start) + (" (removed)" if self.is_removed else ""),
            text=self.view.text[self.start : self.end].replace(SKIP, ""),
            surroundings=self._surroundings(),
            is_removed=self.is_removed,
        )

    def _surroundings(self) -> str:
        text, (first, last) = self.source.text, self.source.outline.bounds(self.start, self.end)
        left, right = self.start - _SURROUNDING_CHARACTERS, self.end + _SURROUNDING_CHARACTERS
        # Whole lines if there is room for them, and whole words if not.
        if left > first:
            cuts = (text.find(gap, left, self.start) for gap in "\n ")
            first = next((cut + 1 for cut in cuts if cut >= 0), left)
        if right < last:
            cuts = (text.rfind(gap, self.end, right) for gap in "\n ")
            last = next((cut for cut in cuts if cut >= 0), right)
        return text[first:last].strip("\n")
