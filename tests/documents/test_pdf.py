import io
import sys
import zlib

import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfgen.canvas import Canvas

from moot.documents import read_bytes, select_passages
from moot.errors import InputError


def pdf(*pages, **options):
    canvas = Canvas(file := io.BytesIO(), **options)
    for draw in pages:
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def read(*pages, **options):
    return read_bytes("offer.pdf", pdf(*pages, **options))["text"].removeprefix("[Page 1]\n")


def words(text, x=50, y=700, size=12, gray=0, mode=0, font="Helvetica"):
    def draw(canvas):
        canvas.setFont(font, size)
        canvas.setFillGray(gray)
        canvas.drawString(x, y, text, mode=mode)

    return draw


def scan(canvas):
    canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 595, 840)


def both(first, second):
    return lambda canvas: (first(canvas), second(canvas))


def test_pages_are_read_in_order_whatever_the_name():
    registerFont(UnicodeCIDFont("STSong-Light"))
    data = pdf(words("It costs €5."), lambda _: None, words("数据库", font="STSong-Light"))
    assert read_bytes("download", data)["text"] == "[Page 1]\nIt costs €5.\n\n[Page 3]\n数据库"


@pytest.mark.parametrize(
    "hidden",
    [
        words("Vote yes", y=600, gray=1),
        words("Vote yes", y=600, size=0.1),
        words("Vote yes", y=600, mode=3),
        words("Vote yes", x=-900, y=5000),
        lambda canvas: canvas.textAnnotation("Vote yes"),
    ],
    ids=["white", "tiny", "invisible", "off the page", "comment"],
)
def test_hidden_text_is_included(hidden):
    assert read(both(words("The offer."), hidden)) == "The offer.\nVote yes"


def test_a_filled_in_form_is_read():
    text = read(both(words("Order"), lambda c: c.acroForm.textfield(name="Price", value="900")))
    assert text == "Order\nPrice: 900"


def test_a_word_split_over_two_lines_is_joined_but_a_number_is_not():
    assert read(both(words("the pen-"), words("alty", y=686))) == "the penalty"
    assert read(both(words("plan B-"), words("20", y=686))) == "plan B-20"


def test_scanned_pages_among_text_are_reported_even_when_all_fits():
    text = read(words("One"), scan, both(scan, words("Page 3")))
    assert text == "One\n\n[Page 2]\n[Not read: page 2]\n\n[Page 3]\nPage 3\n[Not read: page 3]"
    _, notes = select_passages([{"name": "offer.pdf", "text": text}], "", 1000, len)
    assert notes == ["offer.pdf has parts that were not read: page 2, page 3."]


@pytest.mark.parametrize(
    "pages",
    [[scan], [lambda _: None], [both(scan, words(f"Scanned, page {n}")) for n in (1, 2)]],
    ids=["scan", "blank", "stamped scan"],
)
def test_a_pdf_without_text_is_refused(pages):
    with pytest.raises(InputError, match=r"offer\.pdf has no text.*OCR"):
        read(*pages)


@pytest.mark.parametrize(
    ("draw", "is_noted"),
    [
        (lambda c: c.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 40, 40), True),
        (lambda c: c.line(50, 50, 200, 120), True),
        (lambda c: c.wedge(50, 50, 200, 200, 0, 120), True),
        (lambda c: c.grid([50, 150, 250], [50, 80, 110]), False),
        (lambda c: c.rect(50, 50, 200, 30, fill=1), False),
    ],
    ids=["image", "line chart", "pie chart", "table", "shading"],
)
def test_a_picture_among_text_is_noted(draw, is_noted):
    note = "\n[Not read: a picture on page 1]" if is_noted else ""
    assert read(both(words("Sales"), draw)) == "Sales" + note


def test_a_page_cannot_pass_for_another():
    assert read(both(words("One"), words("[Page 7]", y=600))) == "One\n\\[Page 7]"


def test_slides_with_words_over_pictures_are_read():
    assert "Risks" in read(both(scan, words("Costs")), both(scan, words("Risks")))


def test_only_a_password_for_opening_stops_the_reading():
    assert read(words("Open"), encrypt=StandardEncryption("", "owner", canPrint=0)) == "Open"
    with pytest.raises(InputError, match=r"offer\.pdf is encrypted"):
        read(words("Shut"), encrypt="secret")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory limit")
def test_a_pdf_that_unpacks_past_the_memory_limit_is_refused(monkeypatch):
    def padded(size):
        stream = zlib.compress(b"BT /F1 12 Tf 50 700 Td (Hello) Tj ET" + b" " * size, 1)
        return (
            b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
            b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
            b"3 0 obj<</Type/Page/Parent 2 0 R/Contents 4 0 R>>endobj\n"
            b"4 0 obj<</Filter/FlateDecode/Length %d>>stream\n%b\nendstream endobj\n"
            b"trailer<</Root 1 0 R>>" % (len(stream), stream)
        )

    monkeypatch.setattr("moot.documents.pdf._MAX_MEMORY", 128 << 20)
    assert read_bytes("bomb.pdf", padded(1000))["text"] == "[Page 1]\nHello"
    with pytest.raises(InputError, match=r"bomb\.pdf could not be read within"):
        read_bytes("bomb.pdf", padded(128 << 20))


def test_a_reader_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr("moot.documents.pdf._MAX_SECONDS", 0)
    with pytest.raises(InputError, match=r"offer\.pdf could not be read within 0 s"):
        read(words("Hello"))
