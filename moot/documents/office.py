"""Opens a Word, Excel or PowerPoint file within limits. All three are a zip archive of XML."""

import io
import zipfile
import zlib

from docx.opc.exceptions import OpcError
from docx.package import Package

from moot.documents.office_parts import too_large
from moot.documents.refusal import SAVE_AS_OFFICE
from moot.errors import InputError

_MAX_XML_BYTES = 64 * 1024 * 1024
_MAX_XML_TAGS = 2_000_000
_MAX_PARTS = 10_000
# What the zip, XML and Office libraries raise on a damaged file.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, OpcError, SyntaxError),
    *(LookupError, ValueError, TypeError, AttributeError, RuntimeError, ArithmeticError),
)


def read_office(data: bytes, name: str) -> str:
    """The text of a document, workbook or presentation, whatever the file is called."""
    try:
        unpacked = _unpack(data, name)
        package = Package.open(unpacked)
        main = package.main_document_part
        if "word" in main.content_type:
            from moot.documents.word import read_word

            return read_word(main, list(package.iter_parts()))
        if "spreadsheetml" in main.content_type or "ms-excel" in main.content_type:
            from moot.documents.workbook import read_workbook

            return read_workbook(unpacked, main, name)
        if "presentationml" in main.content_type or "ms-powerpoint" in main.content_type:
            from moot.documents.slides import read_slides

            return read_slides(main, name)
    except InputError:
        raise
    except _DAMAGE:
        pass
    raise _not_office(name)


def _not_office(name: str) -> InputError:
    return InputError(
        f"{name} is damaged or is not a Word, Excel or PowerPoint file. {SAVE_AS_OFFICE}."
    )


def _unpack(data: bytes, name: str) -> io.BytesIO:
    """A copy of the archive with only its XML, unpacked within the limits."""
    unpacked, tags = io.BytesIO(), 0
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(unpacked, "w") as copy:
        entries = {entry.filename: entry for entry in source.infolist()}
        kept = {path for path in entries if path.lower().endswith((".xml", ".rels"))}
        if len(entries) > _MAX_PARTS or sum(entries[p].file_size for p in kept) > _MAX_XML_BYTES:
            raise too_large(name)
        for path, entry in entries.items():
            content = b""
            if path in kept:
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise _not_office(name)
                with source.open(entry) as stream:
                    # Without a size, read() would inflate all of an entry that lies about it.
                    content = stream.read(entry.file_size)
            # Office declares no entities, and openpyxl would expand them past the limits.
            if b"<!ENTITY" in content.replace(b"\0", b""):
                raise _not_office(name)
            tags += content.count(b"<")
            if tags > _MAX_XML_TAGS:
                raise too_large(name)
            copy.writestr(path, content)
    return unpacked
