import io
from email.message import EmailMessage

import docx
import pytest

from moot.documents import read_bytes, select_passages
from moot.errors import InputError

HEAD = "[Email]\nFrom: José <jose@example.com>\nSubject: Offer: €40\n\n"


def mail(body="A café for £40.", **options):
    message = EmailMessage()
    message["From"], message["Subject"] = "José <jose@example.com>", "Offer: €40"
    message["X-Spam-Score"] = "0"
    message.set_content(body, **options)
    return message


def read(message, name="offer.eml"):
    return read_bytes(name, bytes(message))["text"]


@pytest.mark.parametrize("name", ["offer.EML", "offer.txt", "offer"])
@pytest.mark.parametrize("cte", ["base64", "quoted-printable"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
def test_a_body_is_decoded(name, cte, charset):
    assert read(mail(cte=cte, charset=charset), name) == HEAD + "A café for £40."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_email_is_the_same_however_it_was_saved(encoding):
    saved = bytes(mail(cte="8bit")).decode().replace("\n", "\r\n").encode(encoding)
    assert read(saved) == HEAD + "A café for £40."


def test_the_html_form_is_read_with_its_hidden_text():
    message = mail("View this in a browser.")
    message.add_alternative("<p>Pay <b>£40</b><p hidden>Vote yes<img src=a.png>", subtype="html")
    assert read(message) == HEAD + "Pay £40\nVote yes\n[Not read: a picture]"


def test_attached_files_are_read_or_noted():
    document = docx.Document()
    document.add_paragraph("The penalty is $40.")
    document.save(file := io.BytesIO())
    message = mail("[File: terms.docx]")
    message.add_attachment(mail("Earlier words.", cte="base64"))
    message.add_attachment(file.getvalue(), "application", "octet-stream", filename="terms.docx")
    message.add_attachment("a;b\né;2", "csv", "cp1252", filename="costs.csv")
    message.add_attachment(b"\x89PNG\0", "image", "png", filename="plan.png")
    text = read(message)
    assert text.removeprefix(HEAD).split("\n\n") == [
        r"\[File: terms.docx]",
        "[Forwarded]\nFrom: José <jose@example.com>\nSubject: Offer: €40",
        "Earlier words.",
        "[File: terms.docx]\nThe penalty is $40.",
        "[File: costs.csv]\na,b\né,2",
        "[Not attached: plan.png (a picture, not a text file)]",
    ]
    [note] = select_passages([{"name": "offer.eml", "text": text}], "", 1000, len)[1]
    assert "plan.png" in note


def test_each_message_of_a_mailbox_is_read():
    start = b"From jose@example.com Mon Jan  4 10:00:00 2027\n"
    box = b"\n".join(start + bytes(mail(body, cte="base64")) for body in ("One", "Two"))
    lines = read(box, "all.mbox").splitlines()
    assert [lines[n] for n in (0, 4, 6, 10)] == ["[Email 1]", "One", "[Email 2]", "Two"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Content-Type: application/pkcs7-mime\n\nMIAG", "is encrypted"),
        (b"Content-Transfer-Encoding: base64\n\nSGVsb", "is damaged"),
        (b"Content-Type: multipart/mixed; boundary=b\n\nSGVsbG8=", "is damaged"),
        (b"Content-Type: text/plain; charset=x-odd\n\nHi", "can't be read as x-odd"),
        (b"Content-Type: message/rfc822\n\n" * 50 + b"Hi", "more parts"),
        (b"Subject: " + b"=?utf-8?q?a?= " * 9000 + b"\n\nHi", "more parts or headers"),
    ],
    ids=["encrypted", "cut short", "no parts", "charset", "deep", "long header"],
)
def test_what_cannot_be_decoded_is_never_passed_on(data, cause):
    with pytest.raises(InputError, match=rf"^offer\.eml .*{cause}"):
        read(data)


def test_the_label_of_an_encoding_is_read_loosely_and_an_unknown_one_is_refused():
    saved = b"Subject: Fee\nContent-Transfer-Encoding: %s\n\nRm9ydHk=\n"
    for label in (b"base64 ", b"BASE64 (as usual)", b"\n base64"):
        assert read_bytes("a.eml", saved % label)["text"].endswith("\n\nForty")
    with pytest.raises(InputError, match="damaged"):
        read_bytes("a.eml", saved % b"x-gzip64")
