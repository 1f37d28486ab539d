import io

import pytest
from PIL import Image
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI

from moot.documents import read_bytes
from moot.errors import InputError

BOX = (0, 0, 900_000, 900_000)


@pytest.fixture
def deck():
    return Presentation()


def add_slide(deck, title=""):
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = title
    return slide


def add_picture(slide):
    Image.new("L", (8, 8)).save(picture := io.BytesIO(), "PNG")
    slide.shapes.add_picture(picture, 0, 0).element.nvPicPr.cNvPr.attrib.pop("descr")


def read(deck):
    deck.save(file := io.BytesIO())
    return read_bytes("pitch.pptx", file.getvalue())["text"]


def test_slides_are_numbered_as_shown_with_tables_charts_and_pictures(deck):
    shapes = add_slide(deck, "Costs").shapes
    table = shapes.add_table(1, 2, *BOX).table
    table.cell(0, 0).text, table.cell(0, 1).text = "Hosting", "900"
    data = CategoryChartData()
    data.categories = ["Q1", "Q2"]
    data.add_series("Sales", [5, 7.5])
    shapes.add_chart(XL_CHART_TYPE.PIE, *BOX, data)
    add_picture(add_slide(deck, "Welcome"))
    order = deck.element.sldIdLst
    order.insert(0, order[1])
    assert read(deck).splitlines() == [
        *("[Slide 1]", "Welcome", "[Not read: a picture]", ""),
        *("[Slide 2]", "Costs", "Hosting | 900", "[Chart]", "Sales | Q1: 5 | Q2: 7.5"),
    ]


def test_hidden_slides_groups_notes_and_comments_are_read(deck):
    slide = add_slide(deck, "[Slide 9]")
    slide.element.set("show", "0")
    slide.shapes.add_group_shape().shapes.add_textbox(-9_000_000, 0, 9, 9).text = "Off the edge"
    slide.notes_slide.notes_text_frame.text = "Say it slowly"
    comments = b"<cmLst><cm><text>Too dear</text></cm></cmLst>"
    part = Part(PackURI("/ppt/c.xml"), CONTENT_TYPE.PML_COMMENTS, slide.part.package, comments)
    slide.part.relate_to(part, RELATIONSHIP_TYPE.COMMENTS)
    assert read(deck).splitlines() == [
        *("[Slide 1]", "[Hidden]", r"\[Slide 9]", "Off the edge"),
        *("[Notes]", "Say it slowly", "[Comments]", "Too dear"),
    ]


def test_raised_and_struck_text_is_marked(deck):
    paragraph = add_slide(deck, "10").shapes.title.text_frame.paragraphs[0]
    for text, key, value in [("6", "baseline", "30000"), ("5", "strike", "sngStrike")]:
        run = paragraph.add_run()
        run.text = text
        run.font._element.set(key, value)
    assert read(deck) == "[Slide 1]\n10^6~~5~~"


def test_a_deck_of_pictures_is_refused(deck):
    add_picture(add_slide(deck))
    with pytest.raises(InputError, match=r"pitch\.pptx has no text"):
        read(deck)
