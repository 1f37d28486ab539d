"""Turn attached files into text, and fit that text into a model's context."""

from moot.documents.attachment import MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS, Attachment
from moot.documents.passages import select_passages
from moot.documents.reading import Reading, read_bytes, read_files, read_paths, read_uploads
from moot.text import decode

__all__ = [
    "MAX_ATTACHMENTS",
    "MAX_ATTACHMENT_BYTES",
    "Attachment",
    "Reading",
    "decode",
    "read_bytes",
    "read_files",
    "read_paths",
    "read_uploads",
    "select_passages",
]
