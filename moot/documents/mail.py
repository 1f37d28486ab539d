"""The text of a saved email, a mailbox or a saved web page, through the `email` package."""

import codecs
import mimetypes
import re
from collections.abc import Callable, Iterator
from email import message_from_bytes, policy
from email.errors import InvalidBase64LengthDefect, MessageError
from email.message import EmailMessage
from typing import Any

from moot.documents import marks
from moot.documents.html import read_html
from moot.errors import InputError
from moot.text import clean, decode, one_line

_MAX_PARTS = 10_000
_MAX_DEPTH = 20
# The parser takes quadratic time over a long header, and long to try each line on each boundary.
_MAX_HEADER_BYTES = 32_768
_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_NEXT_MESSAGE = re.compile(rb"^From \S+ +\w{3} \w{3} .*\d{4}.*\n", re.MULTILINE)
# Mail programs give these labels to text in a wider code page.
_WIDER = {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_ENCODINGS = {"base64", "quoted-printable", "7bit", "8bit", "7-bit", "8-bit", "binary", ""}
_SIGNATURES = ("pkcs7-signature", "pgp-signature")

ReadAttached = Callable[[str, bytes], str]


def read_mail(data: bytes, name: str, read_attached: ReadAttached) -> str:
    """Each message's headers and body, then the files attached to it."""
    if data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = decode(data, name).encode()
    data = data.lstrip()
    messages = _NEXT_MESSAGE.split(data)[1:] if _NEXT_MESSAGE.match(data) else [data]
    reader, sections = _Mail(name, read_attached), []
    try:
        for number, message in enumerate(messages, start=1):
            heading = "Email" if len(messages) == 1 else f"Email {number}"
            sections += reader.sections(heading, message)
    except InputError:
        raise
    except (MessageError, RecursionError, LookupError, ValueError, AttributeError, TypeError):
        raise InputError(f"{name} is damaged or is not an email. Save it again as .eml.") from None
    return "\n\n".join(sections)


class _Mail:
    def __init__(self, name: str, read_attached: ReadAttached) -> None:
        self._name = name
        self._read_attached = read_attached
        self._parts = 0
        self._files: list[str] = []
        self._policy = policy.default.clone(message_factory=self._part, header_factory=self._header)

    def sections(self, heading: str, data: bytes) -> list[str]:
        self._files = []
        message = message_from_bytes(data, policy=self._policy)
        if not message.keys():
            raise MessageError
        text = "\n".join(self._message(message, 0))
        return [marks.section(heading, text), *self._files]

    def _part(self, policy: Any) -> EmailMessage:
        self._parts += 1
        if self._parts > _MAX_PARTS:
            raise self._too_large()
        return EmailMessage(policy)

    def _header(self, name: str, value: str) -> Any:
        if len(value) > _MAX_HEADER_BYTES:
            raise self._too_large()
        if name.lower() == "content-transfer-encoding":
            # The parser leaves a body encoded unless its label is exact, with no space after it.
            value = "".join(re.findall(r"[\w-]+", value)[:1])
            if value.lower() not in _ENCODINGS:
                raise MessageError
        # Addresses and dates are wanted as written, with only their encoded words decoded.
        is_shown = name.title() in _HEADERS
        return policy.default.header_factory("Subject" if is_shown else name, value)

    def _too_large(self) -> InputError:
        return InputError(f"{self._name} has more parts or headers than can be read. Split it.")

    def _message(self, message: Any, depth: int) -> Iterator[str]:
        for header in _HEADERS:
            yield from (f"{header}: {one_line(value)}" for value in message.get_all(header, ()))
        yield ""
        yield from self._body(message, depth)

    def _body(self, part: Any, depth: int) -> Iterator[str]:
        if depth > _MAX_DEPTH:
            raise self._too_large()
        kind = part.get_content_type()
        if kind == "multipart/encrypted" or kind.endswith("pkcs7-mime"):
            raise InputError(f"{self._name} is encrypted. Save a decrypted copy, or print to PDF.")
        if kind == "multipart/alternative" and part.is_multipart():
            # The last form is the one that a mail program shows; an invitation comes after it.
            forms = sorted(
                part.get_payload(), key=lambda it: "calendar" not in it.get_content_type()
            )
            for form in reversed(forms):
                if marks.has_content(text := "\n".join(self._body(form, depth + 1))):
                    yield text
                    return
                yield from filter(None, [text.strip()])
        elif part.is_multipart():
            for inner in part.get_payload():
                if kind.startswith("message/"):
                    yield "\n[Forwarded]"
                    yield from self._message(inner, depth + 1)
                else:
                    yield from self._body(inner, depth + 1)
        elif kind.startswith("multipart/"):
            raise MessageError
        elif not kind.endswith(_SIGNATURES):
            yield from self._leaf(part, kind)

    def _leaf(self, part: Any, kind: str) -> Iterator[str]:
        data, name = part.get_payload(decode=True), part.get_filename()
        # The parser hands back base64 that it can't decode as it is.
        if any(isinstance(defect, InvalidBase64LengthDefect) for defect in part.defects):
            raise MessageError
        if kind in ("text/plain", "text/html") and not name:
            text = self._text(part, data)
            if kind == "text/plain":
                yield text.strip("\n")
            else:
                yield read_html(text, self._name) or "\n".join(
                    marks.unread(marks.PICTURE) for _ in re.finditer("(?i)<img", text)
                )
        elif kind.startswith("image/") and not name:
            yield marks.unread(marks.PICTURE)
        elif kind != "text/css" or name:
            if kind.startswith("text/") and part.get_content_charset():
                data = self._text(part, data).encode()
            name = name or f"attachment{mimetypes.guess_extension(kind) or ''}"
            self._files.append(self._read_attached(name, data))

    def _text(self, part: Any, data: bytes) -> str:
        label = part.get_content_charset("us-ascii")
        if label in ("us-ascii", "utf-8"):
            return decode(data, self._name)
        try:
            charset = codecs.lookup(label.replace("windows-874", "cp874").removesuffix("-i")).name
            return clean(data.decode(_WIDER.get(charset, charset)))
        except (LookupError, ValueError):
            raise InputError(
                f"{self._name} has a part that can't be read as {one_line(label, 40)}. "
                "Print it to PDF."
            ) from None
