"""One form for texts that differ only in spacing, hyphenation or typography."""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right

# Stored text has no surrogates, so these two can mask parts of it and leave every offset as it is.
SKIP = "\ud800"
"""Masks what a quote may pass over."""
STOP = "\ud801"
"""Masks what a quote may not cross."""

# Scripts that are written without spaces, where a line may end anywhere.
UNSPACED = "\u0e00-\u0eff\u3001-\u30ff\u3400-\u9fff\uff01-\uff60"
_LOOKALIKES = {
    "'": "\u2018\u2019\u201a\u201b\u02bc",
    '"': "\u201c\u201d\u201e\u201f\u00ab\u00bb",
    "-": "\u2010\u2011\u2012\u2013\u2212",
    " ": "\t\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u3000",
    "\n": "\r\v\f\x85\u2028\u2029",
    SKIP: "\u200b\u2060\ufeff",
}
_GAP = f"[ \n{SKIP}]"
_LETTER = r"[^\W\d_]"
# Where a space changes nothing. Elsewhere it does: "now here", "1, 5", "rm -r / tmp".
_NEEDLESS = (
    rf"(?<=[(\[{{\u2014]){_GAP}++|(?<=,){_GAP}++(?!\d)|(?<=[$€£]){_GAP}++(?=\d)"
    rf"|(?<==){_GAP}++(?=\w)|(?<=\w){_GAP}++(?==)|(?<=\d){_GAP}++(?=%)"
    rf"|{_GAP}++(?=[)\]}},;\u2014])|(?<=[{UNSPACED}]){_GAP}++(?=[{UNSPACED}])"
)
_CHANGES = re.compile(
    # The lookahead only saves time: it passes over letters, and lone spaces between them.
    rf"(?=[-\n\u00ad\u2026\ufb00-\ufb06{SKIP}]| (?<![a-z] (?=[a-z]))|.[\u0300-\u036f])"
    rf"(?:(?P<hyphen>(?<={_LETTER})[-\u00ad]{_GAP}*+(?={_LETTER}))|(?P<needless>{_NEEDLESS}|\u00ad)"
    rf"|(?P<gap>{_GAP}{{2,}}+|[\n{SKIP}])|(?P<ligature>[\u2026\ufb00-\ufb06])|\w[\u0300-\u036f]++)"
)


def plain(text: str) -> str:
    """Keyboard quotes, hyphens and spaces, each in the place of one character."""
    for keyboard, others in _LOOKALIKES.items():
        for other in others:
            text = text.replace(other, keyboard)
    return text


class FoldedText:
    """A text's `key`, which has no hyphens inside words, and the way back from it."""

    def __init__(self, text: str) -> None:
        # From each of `_starts` in the key, the text is `_shifts` characters further on.
        self._starts, self._shifts = array("q", [0]), array("q", [0])
        self._hyphens: list[int] = []  # Those that are part of the spelling.
        self._breaks: set[int] = set()  # Those that may only be there to end a line.
        self.key = _CHANGES.sub(self._changed, plain(text))

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where `key[start:end]` came from."""
        last = self._offset(end - 1)
        return self._offset(start), last + 1

    def index(self, offset: int) -> int:
        """Where the key has reached at that offset of the text."""
        return bisect_left(range(len(self.key)), offset, key=self._offset)

    def hyphens_agree(self, quote: "FoldedText", start: int) -> bool:
        """Whether `quote`, whose key is at `start`, spells its words alike: re-sign, or resign."""
        first = bisect_right(self._hyphens, start)
        last = bisect_left(self._hyphens, start + len(quote.key))
        ours, theirs = {at - start for at in self._hyphens[first:last]}, set(quote._hyphens)
        return ours - theirs <= quote._breaks and all(
            start + at in self._breaks for at in theirs - ours
        )

    def _offset(self, at: int) -> int:
        return at + self._shifts[bisect_right(self._starts, at) - 1]

    def _changed(self, match: re.Match[str]) -> str:
        old, kind = match[0], match.lastgroup
        at = match.start() - self._shifts[-1]
        if kind == "hyphen":
            new = ""
            if "\n" in old or old[0] == "\u00ad":
                self._breaks.add(at)
            else:
                self._hyphens.append(at)
        elif kind == "needless":
            new = ""
        elif kind == "gap":
            new = " " if old.strip(SKIP) else ""
        else:
            # NFKC on anything but a ligature would make 10² read 102.
            new = unicodedata.normalize("NFKC" if kind == "ligature" else "NFC", old)
        # Each character of an expansion points at the one that it came from.
        for extra in range(1, len(new) - len(old) + 1):
            self._starts.append(at + extra)
            self._shifts.append(self._shifts[-1] - 1)
        if len(new) < len(old):
            self._starts.append(at + len(new))
            self._shifts.append(self._shifts[-1] + len(old) - len(new))
        return new
