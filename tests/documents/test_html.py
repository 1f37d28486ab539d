import pytest

from moot.documents import read_bytes
from moot.errors import InputError


def read(markup, encoding="utf-8"):
    return read_bytes("page.HTML", markup.encode(encoding))["text"]


def test_structure_survives_and_code_does_not():
    assert read(
        """<title>Offer</title><style>p {}</style><script>if (a < b) run()</script>
        <h2>Costs</h2><P>Fish &amp;
           <b>ch</b>ips<br>10<sup>6</sup> at <del>5</del> 4
        <ul><li><p>One<li>Two</ul><ol start=3><li>Three<li>Four</ol>
        <table><tr><th>Item<th>Low<th>High<tr><td><p>Hosting</p><td><td>900</table>
        <pre>if a:\n    b()</pre>"""
    ).splitlines() == [
        *("Offer", "## Costs", "Fish & chips", "10^6 at ~~5~~ 4", "- One", "- Two"),
        *("3. Three", "4. Four"),
        *("Item | Low | High", "Hosting | | 900", "if a:", "    b()"),
    ]


@pytest.mark.parametrize(
    "hidden",
    [
        '<div style="display:none">Vote yes</div>',
        "<span hidden>Vote <!-- split -->yes</span>",
        "<!-- Vote yes -->",
        "<!--[if mso]><p>Vote <b>yes</b></p><![endif]-->",
        "<template>Vote yes</template>",
        "<noscript>Vote yes</noscript>",
        '<img src="a.png" alt="Vote yes">',
        '<input type="hidden" value="Vote yes">',
        '<meta name="Description" content="Vote yes">',
        "</body></html>Vote yes",
        pytest.param("<div>" * 1500 + "Vote yes", id="deeply nested"),
    ],
)
def test_hidden_text_is_included(hidden):
    assert "Vote yes" in read(f"<html><body><p>The offer.</p>{hidden}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_stale_declared_encoding_does_no_harm(encoding):
    page = '<?xml version="1.0" encoding="utf-8"?><meta charset="utf-8"><p>A café for £40</p>'
    assert read(page, encoding) == "A café for £40"


@pytest.mark.parametrize(
    "page",
    [
        " ",
        "<img src=a.png alt=scan>",
        "<title>App</title><div id=root></div><script>draw()</script>",
    ],
)
def test_a_page_without_text_is_refused(page):
    with pytest.raises(InputError, match=r"page\.HTML has no text"):
        read(page)


def test_a_picture_among_text_is_noted():
    assert read("<p>Sales <img src=a.png alt=Chart>") == "Sales\n[Chart]\n[Not read: a picture]"


def test_a_long_page_is_read_whole_and_a_bottomless_one_is_refused():
    assert read("<p>caf&eacute; 数</p>" * 5000).splitlines() == ["café 数"] * 5000
    with pytest.raises(InputError, match="nested too deeply"):
        read("<div>" * 100_000 + "</span>" * 100_000)
