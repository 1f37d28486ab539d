import io
import tracemalloc
import zipfile

import docx
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image

from moot.documents import read_bytes
from moot.errors import InputError

NAMESPACES = (
    nsdecls("w") + ' xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def elements(xml):
    return list(parse_xml(f"<w:body {NAMESPACES}>{xml}</w:body>"))


def document_of(xml):
    document = docx.Document()
    document.element.body[:0] = elements(xml)
    return document


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def read(document):
    return read_bytes("offer.docx", saved(document))["text"]


def archive(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
        for path, content in files.items():
            out.writestr(path, content)
    return file.getvalue()


def test_tables_headers_footers_notes_and_comments_are_text():
    document = document_of(f'<w:p>{run("Intro")}<w:r><w:footnoteReference w:id="2"/></w:r></w:p>')
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Item"
    table.cell(0, 2).text, table.cell(1, 0).text, table.cell(1, 2).text = "Cost", "Hosting", "900"
    document.add_comment(document.add_paragraph().add_run("End"), "Too dear")
    document.sections[0].header.add_paragraph("Draft")
    document.sections[0].footer.add_paragraph("Acme")
    note = f'<w:footnote w:id="2"><w:p>{run("Before tax")}</w:p></w:footnote>'
    notes = f"<w:footnotes {NAMESPACES}>{note}</w:footnotes>".encode()
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    assert read(document).split("\n\n") == [
        "Intro[^2]\nItem |  | Cost\nHosting |  | 900\nEnd[^c0]",
        "[Header]\nDraft",
        "[Footer]\nAcme",
        "[Footnotes]\n[^2]: Before tax",
        "[Comments]\n[^c0]: Too dear",
    ]


BOX = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (
            run("Offer. ") + run("Vote ", "<w:vanish/>") + run("yes", "<w:vanish/>"),
            "Offer. Vote yes",
        ),
        (
            f"<w:del><w:r><w:delText>5</w:delText></w:r></w:del><w:ins>{run(9)}</w:ins>",
            "[deleted: 5]9",
        ),
        (f"<w:sdt><w:sdtContent>{run('Chosen')}</w:sdtContent></w:sdt>", "Chosen"),
        (f"<w:hyperlink>{run('Link')}</w:hyperlink>", "Link"),
        (run(10) + run(6, '<w:vertAlign w:val="superscript"/>'), "10^6"),
        (run("Pay ") + run(5, "<w:strike/>") + run(9, '<w:strike w:val="0"/>'), "Pay ~~5~~9"),
        (
            run("Costs") + "<w:r><w:object><w:OLEObject/></w:object></w:r>",
            "Costs\n[Not read: an embedded file]",
        ),
        (
            f"{run('Be')}<w:r><mc:AlternateContent><mc:Choice>{BOX}</mc:Choice>"
            f"<mc:Fallback>{BOX}</mc:Fallback></mc:AlternateContent></w:r>{run('side')}",
            "Beside\nBoxed",
        ),
    ],
    ids=["hidden", "tracked", "control", "link", "raised", "struck", "embedded", "text box"],
)
def test_every_kind_of_run_is_read_once(runs, text):
    assert read(document_of(f"<w:p>{runs}</w:p>")) == text


def test_clauses_have_the_numbers_that_word_shows():
    formats = [
        ("decimal", "%1."),
        ("decimal", "%1.%2"),
        ("lowerLetter", "(%3)"),
        ("upperRoman", "%4"),
    ]
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="{4 if n == 3 else 1}"/><w:numFmt w:val="{style}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for n, (style, text) in enumerate(formats)
    )
    document = document_of(
        "".join(
            f'<w:p><w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>'
            f"</w:pPr>{run('x')}</w:p>"
            for list_id, level in [*((90, n) for n in (0, 1, 1, 2, 2, 3, 0, 1)), (91, 0), (91, 0)]
        )
    )
    document.add_paragraph("x", style="List Bullet")
    document.part.numbering_part.element.extend(
        elements(
            f'<w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>'
            '<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>'
            '<w:num w:numId="91"><w:abstractNumId w:val="90"/>'
            '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>'
        )
    )
    labels = read(document).replace(" x", "").splitlines()
    assert labels == ["1.", "1.1", "1.2", "(a)", "(b)", "IV", "2.", "2.1", "1.", "2.", "-"]


def test_a_document_of_pictures_is_refused():
    Image.new("L", (8, 8)).save(picture := io.BytesIO(), "PNG")
    document = docx.Document()
    document.add_picture(picture)
    document.sections[0].header.add_paragraph("Acme letterhead")
    with pytest.raises(InputError, match=r"offer\.docx has no text"):
        read(document)


def test_a_picture_among_text_is_noted():
    Image.new("L", (8, 8)).save(picture := io.BytesIO(), "PNG")
    document = document_of(f"<w:p>{run('Sales')}</w:p>")
    document.add_picture(picture)
    assert read(document) == "Sales\n[Not read: a picture]"


def test_another_kind_of_archive_is_refused():
    with pytest.raises(InputError, match=r"a\.zip is an archive\. Unpack it"):
        read_bytes("a.zip", archive({"notes.txt": "hello"}))


def test_a_zip_bomb_is_refused_without_being_unpacked():
    honest = archive({"word/document.xml": bytes(70 << 20)})
    understated = honest.replace((70 << 20).to_bytes(4, "little"), (70).to_bytes(4, "little"))
    read(document_of(f"<w:p>{run('Load the libraries first.')}</w:p>"))
    tracemalloc.start()
    try:
        for bomb, cause in [(honest, "unpacks to more"), (understated, "damaged")]:
            with pytest.raises(InputError, match=rf"bomb\.docx .*{cause}"):
                read_bytes("bomb.docx", bomb)
        assert tracemalloc.get_traced_memory()[1] < 5 << 20
    finally:
        tracemalloc.stop()


def test_millions_of_empty_elements_are_refused():
    with pytest.raises(InputError, match="unpacks to more"):
        read_bytes("a.docx", archive({"word/document.xml": b"<p/>" * 2_000_001}))


def test_an_entity_cannot_pull_in_another_file(tmp_path):
    (other := tmp_path / "other.txt").write_text("private")
    with zipfile.ZipFile(io.BytesIO(saved(document_of(f"<w:p>{run('Hi HERE')}</w:p>")))) as source:
        files = {path: source.read(path) for path in source.namelist()}
    doctype = f'?><!DOCTYPE d [<!ENTITY e SYSTEM "{other.as_uri()}">]>'.encode()
    body = files["word/document.xml"].replace(b"?>", doctype, 1).replace(b"HERE", b"&e;")
    with pytest.raises(InputError, match=r"a\.docx is damaged"):
        read_bytes("a.docx", archive(files | {"word/document.xml": body}))
