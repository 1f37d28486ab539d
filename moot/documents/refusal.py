"""The formats that have no reader, each refused by name."""

import re
from pathlib import PurePath

from moot.errors import InputError

OLD_OR_ENCRYPTED_OFFICE = b"\xd0\xcf\x11\xe0"
SAVE_AS_OFFICE = "Save it as .docx, .xlsx, .pptx or PDF"
_EXPORT = f"{SAVE_AS_OFFICE}."
_UNPACK = "Unpack it, and attach the folder."
_TRANSCRIBE = "Attach its text (run OCR on a scan)."
# What a format is, what to do about it, and its suffixes.
_FORMATS = [
    ("an Outlook file", "Save the message as .eml.", "msg pst ost"),
    ("an OpenDocument file", _EXPORT, "odt ods odp odg"),
    ("an Apple iWork file", _EXPORT, "pages numbers"),
    ("a binary workbook", "Save it as .xlsx.", "xlsb"),
    ("an e-book", "Save it as PDF or text.", "epub mobi"),
    ("an archive", _UNPACK, "zip tar gz tgz bz2 xz zst 7z rar jar whl"),
    ("a picture, not a text file", _TRANSCRIBE, "png jpg jpeg gif webp bmp tif tiff heic ico"),
    ("a recording, not a text file", "Attach a transcript.", "mp3 wav m4a ogg mp4 mov webm"),
]
_BY_SUFFIX = {f".{it}": (what, fix) for what, fix, suffixes in _FORMATS for it in suffixes.split()}
# Formats that would pass for text, though nobody reads them that way.
_BY_START = [
    (rb"\{\\rtf", "in Rich Text Format", "Save it as .docx or PDF."),
    (rb"%!PS", "in PostScript", "Save it as PDF."),
    (rb"<\?xml[^>]*>\s*<\?mso-application", "in an Office XML format", _EXPORT),
    (rb"<\?xml[^>]*>\s*<office:document\b", "an OpenDocument file", _EXPORT),
]


def refuse_known_format(name: str, start: bytes) -> None:
    """Raise if a file's name or first bytes show a format that has no reader."""
    if start.startswith(OLD_OR_ENCRYPTED_OFFICE) and not name.lower().endswith(".msg"):
        raise InputError(
            f"{name} is password-protected or in an old Office format. "
            f"{SAVE_AS_OFFICE}, without a password."
        )
    # Other programs give some of these suffixes to plain text.
    if b"\0" in start[:8192] and (known := _BY_SUFFIX.get(PurePath(name).suffix.lower())):
        raise InputError(f"{name} is {known[0]}. {known[1]}")
    for signature, what, fix in _BY_START:
        if re.match(rb"(?:\xef\xbb\xbf)?\s*" + signature, start[:1000]):
            raise InputError(f"{name} is {what}. {fix}")


def reason_for(refusal: InputError, name: str) -> str:
    """The cause alone, for a list of files. A refusal gives the name, the cause, then the fix."""
    return str(refusal).removeprefix(name).strip().partition(". ")[0].removeprefix("is ")
