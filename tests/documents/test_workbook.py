import datetime
import io
import zipfile

import pytest
from openpyxl import Workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.drawing.image import Image as Picture
from PIL import Image

from moot.documents import read_bytes
from moot.errors import InputError


def book_of(*rows):
    book = Workbook()
    book.active.title = "Costs"
    for row in rows:
        book.active.append(row)
    return book


def read(book, *replacements):
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for path in source.namelist():
            content = source.read(path)
            for old, new in replacements:
                content = content.replace(old, new)
            copy.writestr(path, content, zipfile.ZIP_DEFLATED)
    return read_bytes("costs.xlsx", file.getvalue())["text"]


def test_every_sheet_is_read_with_its_cells_in_place():
    book = book_of(["Item", "Low", "High"], [], ["Web | mail\nhosting", None, 900])
    book.active["AZ3"] = "far"
    book.active["C3"].comment = Comment("Before tax", "Ann")
    book.active.row_dimensions[3].hidden = True
    book.create_sheet("Old").sheet_state = "veryHidden"
    book["Old"]["B2"] = "Vote yes"
    assert read(book).splitlines() == [
        *("[Sheet: Costs]", "[A1] Item | Low | High", r"[A3] Web \| mail hosting |  | 900"),
        *("[AZ3] far", "[Comment on C3] Before tax", ""),
        *("[Sheet: Old]", "[Hidden]", "[A2]  | Vote yes"),
    ]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (0.125, "0.0%", "12.5%"),
        (2.675, "0.00", "2.68"),
        (2.5, "0.##", "2.5"),
        (-1234.5, '"$"#,##0.00_);[Red]("$"#,##0.00)', "-$1,234.50"),
        (1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "$1,234.50"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (2_500_000, '0.0,,"M"', "2.5M"),
        (5, '0"%"', "5%"),
        (2134, "00000", "02134"),
        (1500, "0.00E+00", "1500"),
        (0.75, "# ?/?", "0.75"),
        (True, "General", "TRUE"),
        (datetime.date(2026, 2, 1), "dd/mm/yy", "2026-02-01"),
        (datetime.timedelta(hours=36), "[h]:mm", "36:00:00"),
        ("#DIV/0!", "General", "#DIV/0!"),
    ],
)
def test_a_value_reads_as_the_sheet_shows_it(value, number_format, shown):
    book = book_of([value])
    book.active["A1"].number_format = number_format
    assert read(book) == f"[Sheet: Costs]\n[A1] {shown}"


@pytest.mark.parametrize(
    ("result", "shown"), [(b"<v>4</v>", "4"), (b"<v>0</v>", "0 (=A1*2)"), (b"<v></v>", "=A1*2")]
)
def test_a_formula_is_shown_if_it_may_never_have_been_worked_out(result, shown):
    text = read(book_of([2, "=A1*2"]), (b"<v></v>", result), (b"<v/>", result), (b"<v />", result))
    assert text.endswith(f"[A1] 2 | {shown}")


def test_pictures_and_charts_are_noted():
    book = book_of([1], [2])
    Image.new("L", (8, 8)).save(picture := io.BytesIO(), "PNG")
    book.active.add_image(Picture(picture), "C1")
    chart = BarChart()
    chart.add_data(Reference(book.active, 1, 1, 1, 2))
    book.create_chartsheet("Plot").add_chart(chart)
    costs, plot = read(book).split("\n\n")
    assert costs.endswith("[Not read: a picture]") and plot.endswith("[Not read: a chart]")


def test_an_empty_workbook_is_refused():
    with pytest.raises(InputError, match=r"costs\.xlsx has no text"):
        read(book_of())


def test_a_small_file_cannot_stand_for_endless_rows_or_text(monkeypatch):
    monkeypatch.setattr("moot.documents.workbook._MAX_CELLS", 5000)
    with pytest.raises(InputError, match="unpacks to more"):
        read(book_of(["a"]), (b'<row r="1"', b'<row r="999999999999"'))
    monkeypatch.setattr("moot.documents.attachment.MAX_ATTACHMENT_BYTES", 100_000)
    with pytest.raises(InputError, match="past the limit"):
        read(book_of(["a" * 30_000] * 4))
