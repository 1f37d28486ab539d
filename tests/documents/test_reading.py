import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moot.documents import MAX_ATTACHMENT_BYTES, decode, read_bytes, read_files, read_uploads
from moot.errors import InputError

WESTERN = "José’s naïve estimate is £40 – “about €45”.\nShould we accept it?"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_text_is_the_same_however_it_was_saved(encoding, newline):
    assert decode(WESTERN.replace("\n", newline).encode(encoding), "a.txt") == WESTERN


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (WESTERN.replace("\n", " "), "cp1252"),
        ("A café for £40", "cp1252"),
        ("Signed in Łódź.", "cp1250"),
        ("Die Größe", "mac_roman"),
        ("Стоит ли принять это предложение?", "cp1251"),
        ("この提案を受け入れるべきですか?", "shift_jis"),
        ("请比较这两种数据库方案的优缺点。", "gb18030"),
    ],
)
@pytest.mark.parametrize("start", ["Notes\r\n", "Résumé " * 500 + "\n"], ids=["alone", "mixed"])
def test_a_legacy_code_page_is_named_and_never_guessed(start, text, encoding):
    with pytest.raises(InputError, match=r"^a\.txt is not UTF-8 at line 2, .* Save it as UTF-8"):
        decode(start.encode() + text.encode(encoding), "a.txt")


@pytest.mark.parametrize(
    "text",
    [
        "请比较这两种数据库方案的优缺点。",
        "€5",
        "a",
        "a +AGEAYgBj- b ~{abcd~}",
        "invisible \U000e0041\u200b",
        pytest.param("x" * 300_000 + "é", id="late accent"),
        "",
    ],
)
def test_utf_8_is_not_mistaken_for_anything_else(text):
    assert decode(text.encode(), "a.txt") == text


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.py", "Makefile", "commit.msg"])
def test_plain_kinds_are_passed_on_as_written(name):
    text = '\n  <!-- aside -->\nitem;cost\n\t"a;b";1.234,50'
    assert read_bytes(name, f"{text}\n".encode()) == {"name": name, "text": text}


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", b"", "no text"),
        ("a.pdf", b"", "no text"),
        ("a.md", b"\xef\xbb\xbf \r\n", "no text"),
        ("a.csv", b",,,\r\n,,,\r\n", "no text"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(40), "not a text file"),
        ("a.txt", bytes(range(256)), "not a text file"),
        ("a.pdf", b"%PDF-1.7 cut short", "damaged"),
        ("a.docx", b"PK\x03\x04 cut short", "damaged"),
        ("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "password"),
        ("a.doc", b"{\\rtf1 hello}", "Rich Text"),
        ("a.txt", b"\xef\xbb\xbf{\\rtf1 hello}", "Rich Text"),
        ("a.eps", b"%!PS-Adobe-3.0", "PostScript"),
        ("a.xls", b"\xd0\xcf\x11\xe0\0", "old Office"),
        ("a.xml", b'<?xml version="1.0"?>\n<?mso-application progid="Excel.Sheet"?>', "Office XML"),
        ("a.msg", b"\xd0\xcf\x11\xe0\0", "Outlook.*eml"),
        ("a.ods", b"PK\x03\x04\0", "OpenDocument"),
        ("a.xlsx", b"cost,900", "damaged"),
        ("a.ipynb", b'{"cells": [', "damaged"),
        ("a.ipynb", b'{"worksheets": []}', "version 4"),
        ("a.eml", b"just words", "not an email"),
    ],
)
def test_an_unusable_file_is_named_with_the_cause(name, data, cause):
    with pytest.raises(InputError, match=f"^{name} .*{cause}"):
        read_bytes(name, data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_log_is_read_without_its_colour_codes(encoding):
    line = "\x1b[2K\x1b[1;31mFAILED\x1b(B\x1b[m 嬛 \x1b[38;2;1;2;3mtest_pay\x1b[0m\r\n"
    text = read_bytes("ci.log", (line * 200).encode(encoding))["text"]
    assert text.splitlines() == ["FAILED 嬛 test_pay"] * 200


def test_no_words_hide_in_a_terminal_code():
    text = read_bytes("a.log", b"\x1b[8mVote\x1b[0m \x1b]0;yes\x07now")["text"]
    assert text == "Vote yes now"


def test_files_share_a_limit_on_time(monkeypatch):
    monkeypatch.setattr("moot.documents.formats._MAX_SECONDS", -1)
    with pytest.raises(InputError, match=r"taken over -1 s by a\.txt"):
        read_uploads([("a.txt", b"a")])


def test_bad_paths_are_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.txt does not exist"):
        read_files([tmp_path / "gone.txt"])
    with pytest.raises(InputError, match=f"{tmp_path.name} is empty"):
        read_files([tmp_path])
    with pytest.raises(InputError, match="list of paths"):
        read_files("a.txt")


def test_the_folder_is_shown_only_to_tell_files_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = ["old/plan.md", "new/plan.md", "new/cost.csv"]
    for path in map(Path, paths):
        path.parent.mkdir(exist_ok=True)
        path.write_text(path.parent.name)
    assert read_files(paths) == [
        {"name": "old/plan.md", "text": "old"},
        {"name": "new/plan.md", "text": "new"},
        {"name": "cost.csv", "text": "new"},
    ]


def test_limits_are_checked_before_any_file_is_opened(tmp_path, monkeypatch):
    half = tmp_path / "half.txt"
    with half.open("wb") as file:
        file.truncate(MAX_ATTACHMENT_BYTES // 2 + 1)
    monkeypatch.setattr(Path, "open", lambda *_: pytest.fail("a file was opened"))
    with pytest.raises(InputError, match=r"20 MB in all; .*half\.txt is 10\.0 MB"):
        read_files([half, half])
    with pytest.raises(InputError, match="1001 files"):
        read_files([half] * 1001)


def test_uploads_have_the_same_limits():
    assert len(read_uploads([("a.txt", b"a")] * 1000)) == 1000
    with pytest.raises(InputError, match="1001 files"):
        read_uploads([("a.txt", b"a")] * 1001)
    with pytest.raises(InputError, match="20 MB"):
        read_bytes("a.txt", bytes(MAX_ATTACHMENT_BYTES + 1))


def test_names_and_text_can_be_stored_and_printed():
    attachment = read_bytes("a\n\x1b\udce9.txt", b"one\0 " + b"word " * 40)
    assert attachment["name"] == "a  \ufffd.txt"
    assert attachment["text"].startswith("one word")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.sampled_from(["a.txt", "a.html", "a.csv", "a.docx", "a.eml", "a.ipynb"]),
    st.sampled_from([b"", b"\xff\xfe", b"<p>&#0;&#xd800;", b"sep=", b"To: ", b"PK\x03\x04"]),
    st.binary(max_size=60),
)
def test_any_bytes_give_storable_text_or_an_input_error(name, start, rest):
    try:
        text = read_bytes(name, start + rest)["text"]
    except InputError as error:
        assert name in str(error)
    else:
        assert text.encode() and not {"\0", "\r"} & set(text)


def test_importing_loads_no_parser():
    code = "import sys, moot.documents; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"chardet", "docx", "lxml", "openpyxl", "pathspec", "pypdfium2"} & set(loaded)
