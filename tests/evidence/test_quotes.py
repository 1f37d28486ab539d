import difflib
import io
import json
import random
import re

import openpyxl
import pptx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.pdfgen.canvas import Canvas

from moot.documents import read_bytes, read_files
from moot.evidence.quotes import QuoteFinder

seeded = settings(derandomize=True, max_examples=150, deadline=None)


def find(quote, text, name="a.txt", source=""):
    return QuoteFinder([{"name": name, "text": text}]).find(quote, source)


def where(quote, attachment):
    found = QuoteFinder([attachment]).find(quote)
    return found and (found.source, found.place)


@pytest.mark.parametrize(
    ("quote", "written"),
    [
        ("the fee is due", "the  fee\n\tis\u00a0due"),
        ("on termination", "on termi-\n  nation"),
        ("on termi- nation", "on termi-\nnation"),
        ("on termination", "on termi\u00adnation"),
        ("a well-known fee", "a well-\nknown fee"),
        ('it\'s "final" - 3-5...', "it\u2019s \u201cfinal\u201d \u2013 3\u20135\u2026"),
        ("fine staff", "\ufb01ne sta\ufb00"),
        ("a café", "a cafe\u0301"),
        ("pay(a,b)", "pay(\n    a,\n    b\n)"),
        ("fee=5%", "fee = 5 %"),
        ("\u201cThe fee is due\u201d", "the fee is due"),
        ("费用是四十元", "费用是\n四十元"),
    ],
)
def test_the_sources_own_words_are_returned(quote, written):
    found = find(quote, f"Terms.\n\nFirst: {written}. Last.")
    assert (found.text, found.source, found.place) == (written, "a.txt", "line 3")


@pytest.mark.parametrize(
    ("quote", "text"),
    [
        ("able to pay", "unable to pay"),
        ("able to pay", "un-\nable to pay"),
        ("refundable fee", "non-refundable fee"),
        ("will resign", "will re-sign"),
        ("will re-sign", "will resign"),
        ("is nowhere", "is now here"),
        ("we can", "we can\u2019t"),
        ("we shall", "we shall not"),
        ("liable for loss", "is not liable for loss"),
        ("liable for loss", "is not\nliable for loss"),
        ("liable for loss", "won't be held liable for loss"),
        ("liable", f"--- a\n+++ a\n@@ -1,2 +1,2 @@\n is not\n-{'old ' * 30}\n+liable"),
        ("is ... liable", "is not liable"),
        ("We pay.", "We pay nothing."),
        ("同意", "不同意"),
        *(("5 kg", f"{it} kg") for it in ("15", "-5", "\u22125", "1.5", ".5", "1,5", "<5", "10^5")),
        *(("is 5", f"is {it}") for it in ("50", "5.5", "5,000", "5 000", "5%", "5²", "5 million")),
        ("is 5.", "is 5.5"),
        ("is 15", "is 1 5"),
        ("is 1,5", "is 1, 5"),
        ("is 35", "is 3-\n5"),
        ("is 102", "is 10²"),
        ("5 MW", "5 mW"),
        ("= 0", "x != 0"),
        ("valid(x)", "if (!valid(x))"),
        ("rm -r /tmp", "rm -r / tmp"),
        ("pay 5 now", "pay ~~5~~ now"),
        ("Not read: a picture", "Hello\n[Not read: a picture]"),
        ("one two", "[Slide 1]\none\n\n[Slide 2]\ntwo"),
        *((it, "a . b") for it in ("", " ", ".", '""')),
    ],
)
def test_what_says_otherwise_is_no_match(quote, text):
    assert find(quote, text) is None


def test_a_true_occurrence_is_found_after_false_ones():
    text = "unable to pay\nnot able to pay\n~~able to pay~~\ncheck: no\nable to pay"
    assert find("able to pay", text).place == "line 5"


@pytest.mark.parametrize("text", ["Pay ~~by May 1~~ soon", "Pay [deleted: by May 1] soon"])
def test_struck_words_are_said_to_be_removed(text):
    found = find("by May 1", text, "a.docx")
    assert found.is_removed and found.place == "paragraph 1 (removed)"
    assert not find(text, text).is_removed


def test_a_page_is_named_and_a_sentence_may_run_over_it():
    canvas = Canvas(file := io.BytesIO())
    for words in ("Terms", "", "The fee is", "due in May"):
        canvas.drawString(50, 700, words)
        canvas.showPage()
    canvas.save()
    pdf = read_bytes("a.pdf", file.getvalue())
    assert where("in May", pdf) == ("a.pdf", "page 4")
    found = QuoteFinder([pdf]).find("fee is due")
    assert (found.place, found.text) == ("page 3", "fee is\n\ndue")


def test_a_cell_and_a_slide_are_named():
    book = openpyxl.Workbook()
    book.active.title = "Costs"
    for cell, value in {"B2": "a | b", "D2": "Rent", "AZ2": "Far", "BA2": "Further"}.items():
        book.active[cell] = value
    book.save(file := io.BytesIO())
    sheet = read_bytes("a.xlsx", file.getvalue())
    assert where("Rent", sheet) == ("a.xlsx", "sheet Costs, cell D2")
    assert where("Further", sheet) == ("a.xlsx", "sheet Costs, cell BA2")
    deck = pptx.Presentation()
    for title in ("Plan", "Risks"):
        deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = title
    deck.save(file := io.BytesIO())
    assert where("Risks", read_bytes("a.pptx", file.getvalue())) == ("a.pptx", "slide 2")


def test_a_file_within_a_folder_is_named(tmp_path):
    (app := tmp_path / "app").mkdir()
    (app / "a.py").write_text("\n\nshared = 1\n[Page 9]\nlast = 2")
    (app / "b.py").write_text("shared = 1")
    cells = [{"cell_type": "code", "source": it} for it in ("load()", "fit()")]
    (app / "c.ipynb").write_text(json.dumps({"cells": cells}))
    start = "From a@example.com Mon Jan  1 00:00:00 2024\nSubject: Fee\n"
    attached = "Content-Disposition: attachment; filename=n.txt\n"
    (app / "d.mbox").write_text(f"{start}{attached}\nEnclosed\n\n{start}\nAgreed\n")
    [folder] = read_files([app])
    assert where("last = 2", folder) == ("app/a.py", "line 5")
    assert where("fit()", folder) == ("app/c.ipynb", "cell 2")
    assert where("Enclosed", folder) == ("app/d.mbox/n.txt", "line 1")
    assert where("Agreed", folder) == ("app/d.mbox", "email 2, line 3")
    assert where("last = 2 shared", folder) is None
    found = QuoteFinder([folder]).find("shared = 1", source="b.py")
    assert (found.attachment, found.source, found.surroundings) == ("app", "app/b.py", "shared = 1")


DIFF = """\
diff --git a/pay.py b/pay.py
--- a/pay.py
+++ b/pay.py
@@ -10,5 +20,6 @@ def pay():
 log(user)
-check(user)
--- a/comment
+++ b/comment
+send(fee)
 close()
+log(user)
 done()
--- "a/caf\\303\\251.py"
+++ /dev/null
@@ -1 +0,0 @@
-brew()"""


@pytest.mark.parametrize(
    ("quote", "place"),
    [
        ("send(fee)", ("pay.py", "line 22")),
        ("send(fee)\nclose()", ("pay.py", "line 22")),
        ("+send(fee)\n close()", ("pay.py", "line 22")),
        ("log(user)", ("pay.py", "line 24")),
        ("check(user)", ("pay.py", "line 21 (removed)")),
        ("log(user) check(user)", ("pay.py", "line 20 (removed)")),
        ("brew()", ("café.py", "line 1 (removed)")),
        ("close() done()", None),
        ("check(user) send(fee)", None),
    ],
)
def test_a_diff_gives_the_file_and_the_new_line(quote, place):
    assert where(quote, {"name": "stdin", "text": DIFF}) == place


def test_surroundings_are_whole_lines_near_the_quote():
    lines = find("Clause 500 holds", "\n".join(f"Clause {n} holds." for n in range(999)))
    assert lines.surroundings.splitlines() == [f"Clause {n} holds." for n in range(484, 517)]


@pytest.mark.parametrize("seed", range(20))
def test_every_new_line_of_a_diff_has_its_number(seed):
    rng = random.Random(seed)
    old = [f"old_{n}()\n" for n in range(40)]
    new = [it for it in old if rng.random() < 0.8]
    for n in range(6):
        new.insert(rng.randrange(len(new)), f"  new_{n}()\n")
    diff = "".join(difflib.unified_diff(old, new, "a/x.py", "b/x.py", n=rng.randrange(4)))
    for number, line in enumerate(new, start=1):
        expected = ("x.py", f"line {number}") if line in diff else None
        assert where(line, {"name": "stdin", "text": diff}) == expected


WORDS = ["fee", "Rent", "due", "it's", "café", "co-op", "(net)", "x1", "final,", "staff"]


@seeded
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=30), st.randoms())
def test_any_run_of_words_is_found_however_it_was_typeset(words, rng):
    def typeset(word):
        forms = [("'", "\u2019"), ("ff", "\ufb00"), ("é", "e\u0301"), ("nal", "-\nnal")]
        return word.replace(*rng.choice(forms)) + rng.choice([" ", "\n", " \t ", "\u00a0", "\n\n"])

    start = rng.randrange(len(words))
    end = rng.randint(start + 1, len(words))
    words = [*words[:start], "START", *words[start:]]
    pieces = [typeset(word) for word in words]
    found = find(" ".join(words[start : end + 1]), "".join(pieces))
    assert found.text == "".join(pieces[start : end + 1]).strip()
    assert found.place == f"line {1 + ''.join(pieces[:start]).count(chr(10))}"


@seeded
@given(st.text("ab1 \n-.,(=\u00ad\u200b\u2026\u0301", max_size=40), st.data())
def test_a_match_has_the_letters_and_numbers_of_the_quote(text, data):
    start = data.draw(st.integers(0, len(text)))
    quote = text[start : data.draw(st.integers(start, len(text)))]
    quote = quote.replace(data.draw(st.sampled_from("ab1 -.#")), "", 1)
    if found := find(quote, text):
        assert found.text in text and found.text in found.surroundings
        assert re.findall("[ab1]", found.text) == re.findall("[ab1]", quote)
        number = r"\d+(?:[.,]\d+)*"
        visible = [re.sub("[\u00ad\u200b]| +(?=,)", "", it) for it in (found.text, quote)]
        assert re.findall(number, visible[0]) == re.findall(number, visible[1])
