"""Choose the reader for a file, and hold a set of files to the limits."""

import os
import re
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath

from moot.documents.attachment import (
    MAX_ATTACHMENT_BYTES,
    MAX_ATTACHMENTS,
    UNREAD,
    Attachment,
    check_text_length,
)
from moot.documents.table import read_table
from moot.errors import InputError
from moot.text import clean, decode

OLD_OR_ENCRYPTED_OFFICE = b"\xd0\xcf\x11\xe0"
_HTML_SUFFIXES = {".html", ".htm", ".xhtml"}
_HTML_START = re.compile(r"\s*<(!doctype html|html)\b", re.IGNORECASE)
_CONTENT = re.compile(r"[^\s,;\ufeff\u200b]")  # A spreadsheet saves empty rows as ",,,".


def read_files(paths: Sequence[str | os.PathLike[str]]) -> list[Attachment]:
    """Read files from disk. The limits are checked before any file is opened."""
    if isinstance(paths, str | os.PathLike):
        raise InputError(f"Attachments are a list of paths. Pass [{os.fspath(paths)!r}].")
    _check_count(len(paths))
    files = [Path(os.path.expanduser(path)) for path in paths]
    _check_sizes([(str(file), _size(file)) for file in files])
    # Models get the bare name, unless it takes the folder to tell two files apart.
    uses = Counter(file.name for file in files)
    return read_uploads(
        [(file.name if uses[file.name] == 1 else str(file), _load(file)) for file in files]
    )


def read_uploads(uploads: Sequence[tuple[str, bytes]]) -> list[Attachment]:
    """Read (name, content) pairs, under the same limits as files on disk."""
    _check_count(len(uploads))
    _check_sizes([(name, len(data)) for name, data in uploads])
    attachments, characters = [], 0
    for name, data in uploads:
        attachment = read_bytes(name, data)
        characters += len(attachment["text"])
        check_text_length(characters, attachment["name"])
        attachments.append(attachment)
    return attachments


def read_bytes(name: str, data: bytes) -> Attachment:
    """Read one file's content, hidden text included. Raises InputError if it has no text."""
    name = _printable(name)
    _check_sizes([(name, len(data))])
    text = _extract(name, data) if data else ""
    check_text_length(len(text), name)
    if not _CONTENT.search(UNREAD.sub("", text)):
        raise InputError(
            f"{name} has no text: it is empty or holds only images. "
            "Attach a copy with text in it (run OCR on a scan)."
        )
    return Attachment(name=name, text=text)


def _extract(name: str, data: bytes) -> str:
    suffix = PurePath(name).suffix.lower()
    if data.startswith(b"%PDF-") or suffix == ".pdf":
        from moot.documents.pdf import read_pdf

        return clean(read_pdf(data, name))
    if data.startswith(OLD_OR_ENCRYPTED_OFFICE):
        raise InputError(
            f"{name} is password-protected or in an old Office format. "
            "Save it as .docx, PDF or CSV, without a password."
        )
    if data.startswith(b"PK\x03\x04") or suffix == ".docx":
        from moot.documents.word import read_word

        return clean(read_word(data, name))
    if data.startswith(b"{\\rtf"):
        raise InputError(f"{name} is in Rich Text Format. Save it as .docx or PDF.")
    text = decode(data, name)
    if suffix in _HTML_SUFFIXES or (suffix in ("", ".doc", ".xls") and _HTML_START.match(text)):
        from moot.documents.html import read_html

        return clean(read_html(text, name))
    return (read_table(text) if suffix in (".csv", ".tsv") else text).strip("\n")


def _printable(name: str) -> str:
    """A name goes into prompts and one-line errors, so it can't carry control characters."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", clean(name)).strip() or "attachment"


def _check_count(count: int) -> None:
    if count > MAX_ATTACHMENTS:
        raise InputError(
            f"{count} files are attached and the limit is {MAX_ATTACHMENTS}. "
            "Attach fewer, or join some."
        )


def _check_sizes(sizes: Sequence[tuple[str, int]]) -> None:
    if sum(size for _, size in sizes) > MAX_ATTACHMENT_BYTES:
        name, size = max(sizes, key=lambda entry: entry[1])
        raise InputError(
            f"The attachments are over the limit of {MAX_ATTACHMENT_BYTES >> 20} MB in all; "
            f"{_printable(name)} is {size / 2**20:.1f} MB. Attach only the parts that matter."
        )


def _size(file: Path) -> int:
    with _explained(file):
        status = file.stat()
    if stat.S_ISDIR(status.st_mode):
        raise InputError(f"{_printable(str(file))} is a folder. Attach the files in it.")
    return status.st_size


def _load(file: Path) -> bytes:
    # A pipe has no size to check beforehand, so the read itself is bounded.
    with _explained(file), file.open("rb") as stream:
        return stream.read(MAX_ATTACHMENT_BYTES + 1)


@contextmanager
def _explained(file: Path) -> Iterator[None]:
    name = _printable(str(file))
    try:
        yield
    except (FileNotFoundError, ValueError):
        raise InputError(f"{name} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(
            f"{name} can't be read ({error.strerror}). Check the path and its permissions."
        ) from None
