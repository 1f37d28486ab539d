"""Checks what members quote against all that a run has been given."""

import re
import threading
from collections.abc import Iterable, Mapping, Sequence

from moot.documents import Attachment
from moot.evidence.parts import pieces
from moot.evidence.quotes import QuoteFinder
from moot.protocol.transcript import Excerpt, Extent
from moot.text import one_line

# Shorter phrases in quotation marks are mostly names and terms, and claim no source.
FEWEST_QUOTED_WORDS = 6
_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`", re.MULTILINE | re.DOTALL)
_QUOTATION = re.compile(r'(?<!\w)["“„«]([^"“”„«»\n]+)["”“»]')
_OMISSION = re.compile(r"\.{3}|…|\[[^\]]*\]")


class QuoteChecker:
    """Keep one for a phase's calls. Its methods are CPU-bound, and safe to call from threads."""

    def __init__(self, attachments: Sequence[Attachment], others: Mapping[str, str]) -> None:
        """`others` are the texts besides the attachments that members see, by name."""
        self._attachments = attachments
        texts = [Attachment(name=name, text=text) for name, text in others.items() if text]
        self._finder = QuoteFinder([*attachments, *texts])
        self._lock = threading.Lock()  # Or each thread would prepare the same text.

    def find(
        self,
        quote: str,
        source: str = "",
        part: Extent | None = None,
        known: Iterable[Excerpt] = (),
    ) -> Excerpt | None:
        """The quote, from `part` if it is there. One from `known` evidence gives that evidence."""
        within = {at: (start, end) for at, start, end in pieces(self._attachments, part)}
        with self._lock:
            found = self._finder.find(quote, source, within) if part else None
            found = found or self._finder.find(quote, source)
        if found:
            return Excerpt.of(found.source, found.place, found.text, found.surroundings)
        # What was quoted from the attachments has surroundings, and was just searched with them.
        results = {it.id: it for it in known if not it.surroundings}
        texts = [Attachment(name=id, text=it.text) for id, it in results.items()]
        found = QuoteFinder(texts).find(quote)
        return results[found.attachment] if found else None

    def unsourced(self, prose: str, known: Sequence[Excerpt] = ()) -> list[str]:
        """The start of each sentence-long quotation in `prose` that no source holds."""
        return [
            one_line(quotation, 60)
            for quotation in _QUOTATION.findall(_CODE.sub(" ", prose))
            if len(quotation.split()) >= FEWEST_QUOTED_WORDS
            and not all(
                self.find(piece.strip(" .,;:!?*"), known=known)
                for piece in _OMISSION.split(quotation)
                if re.search(r"\w", piece)
            )
        ]

    def documents_in(self, part: Extent) -> list[Attachment]:
        """A part's text. A piece that starts in mid-file is named for that place."""
        found = []
        for index, start, end in pieces(self._attachments, part):
            name, text = self._attachments[index]["name"], self._attachments[index]["text"]
            if start:
                with self._lock:
                    outline = self._finder.outline(index)
                    file, place = outline.file(start), outline.place(start)
                name += f" (from {place})" if file == name else f" (from {file}, {place})"
            found.append(Attachment(name=name, text=text[start:end]))
        return found
