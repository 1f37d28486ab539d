"""Chooses the reader for a file."""

import codecs
import re
import time
from pathlib import PurePath

from moot.documents import marks
from moot.documents.attachment import check_text_length, printable_name
from moot.documents.refusal import reason_for, refuse_known_format
from moot.documents.table import read_table
from moot.documents.terminal import decode_log
from moot.errors import InputError
from moot.text import clean

_MAX_SECONDS = 300
_MAX_NESTING = 5
_PDF = b"%PDF-"
_ZIP = b"PK\x03\x04"
_OFFICE_SUFFIXES = {".docx", ".docm", ".dotx", ".xlsx", ".xlsm", ".xltx", ".pptx", ".pptm", ".ppsx"}
_MAIL_SUFFIXES = {".eml", ".mbox", ".mht", ".mhtml"}
_HTML_SUFFIXES = {".html", ".htm", ".xhtml"}
# Names that say nothing of the content, or that programs give to a web page for Office to open.
_VAGUE_SUFFIXES = {"", ".doc", ".xls"}
_HTML_START = re.compile(r"\s*<(!doctype html|html|table)\b", re.IGNORECASE)
_NOTEBOOK_START = re.compile(r'\s*\{\s*"cells":\s*\[\s*\{[^\]]*"cell_type"')
# Headers, of which one says that the body is encoded. A patch from git has neither.
_MAIL_START = re.compile(
    rb"(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?"
    rb"Content-(?:Type: *multipart/|Transfer-Encoding: *(?:base64|quoted-printable))",
    re.IGNORECASE,
)


class Extraction:
    """Reads a set of files, which share the limits on text and time."""

    def __init__(self) -> None:
        self._characters = 0
        self._nesting = 0
        self._deadline = time.monotonic() + _MAX_SECONDS

    def text(self, name: str, data: bytes) -> str:
        """A file's text, hidden text included. Raises InputError if it has none."""
        text = self._extract(name, data) if data else ""
        check_text_length(len(text), name)
        if not marks.has_content(text):
            raise InputError(
                f"{name} has no text: it is empty or holds only images. "
                "Attach a copy with text in it (run OCR on a scan)."
            )
        return text

    def charge(self, name: str, text: str) -> None:
        """Count a file that has been dealt with against the limits."""
        self._characters += len(text)
        check_text_length(self._characters, name)
        if time.monotonic() > self._deadline:
            raise InputError(
                f"Reading had taken over {_MAX_SECONDS} s by {name}. Attach fewer files."
            )

    def _extract(self, name: str, data: bytes) -> str:
        suffix = PurePath(name).suffix.lower()
        if data.startswith(_PDF) or suffix == ".pdf":
            from moot.documents.pdf import read_pdf

            return clean(read_pdf(data, name))
        refuse_known_format(name, data)
        if data.startswith(_ZIP) or suffix in _OFFICE_SUFFIXES:
            from moot.documents.office import read_office

            return clean(read_office(data, name))
        is_vague = suffix in _VAGUE_SUFFIXES
        if suffix in _MAIL_SUFFIXES or (
            (is_vague or suffix == ".txt") and _MAIL_START.match(data[:65_536])
        ):
            return clean(self._mail(name, data))
        text = decode_log(data, name)
        if suffix == ".ipynb" or (is_vague and _NOTEBOOK_START.match(text)):
            from moot.documents.notebook import read_notebook

            return clean(read_notebook(text, name))
        if suffix in _HTML_SUFFIXES or (is_vague and _HTML_START.match(text)):
            from moot.documents.html import read_html

            return clean(read_html(text, name))
        if suffix in (".csv", ".tsv"):
            return read_table(text).strip("\n")
        return text.rstrip("\n")  # Blank lines at the top stay, so that lines keep their numbers.

    def _mail(self, name: str, data: bytes) -> str:
        from moot.documents.mail import read_mail

        if self._nesting >= _MAX_NESTING:
            raise InputError(f"{name} is nested too deeply to read. Attach it by itself.")
        characters = self._characters
        self._nesting += 1
        try:
            return read_mail(data, name, self._attached)
        finally:
            # Its files were counted as they were read, and the whole is counted next.
            self._nesting, self._characters = self._nesting - 1, characters

    def _attached(self, name: str, data: bytes) -> str:
        name = printable_name(name)
        try:
            text = marks.file_section(name, self.text(name, data))
        except InputError as refusal:
            text = marks.unattached(name, reason_for(refusal, name))
        self.charge(name, text)
        return text


def refuse_by_start(name: str, start: bytes) -> None:
    """Raise InputError if a file's name and first bytes are enough to show that it has no text."""
    if not start:
        raise InputError(f"{name} is empty. Leave it out.")
    if start.startswith(_PDF) or PurePath(name).suffix.lower() in _OFFICE_SUFFIXES:
        return
    refuse_known_format(name, start)
    if b"\0" in start and not start.startswith(
        (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
    ):
        raise InputError(f"{name} is not a text file. Save it as UTF-8 text.")
