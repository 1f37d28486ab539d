"""Where a reply's JSON may be, and what its backslashes mean."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot import Panel, ask
from moot.errors import UnusableReplyError
from moot.models import request
from moot.models.json_text import object_in
from tests.models.calling import asked, first, written
from tests.vendors.compatible import ChatServer, DeepSeek, Groq
from tests.vendors.forms import reply_to
from tests.vendors.server import Says

DRAFT = written("A first thought.")


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    "says",
    [
        Says("", reasoning=f"Say {{x}}, or {DRAFT}? No.\n{written()}"),
        Says(written(), reasoning=DRAFT),
        Says(f"<think>The set {{1, 2}}. {DRAFT}</think>\n{written()}"),
        Says(f"The template opened it. {DRAFT}</think>{written()}"),
        Says(f"Here, with {{braces}}:\n```json\n{written()}\n```\nI hope {{that}} helps."),
        Says(f'<tool_call>{{"name": "Note", "arguments": {written()}}}</tool_call>'),
        Says(json.dumps({"name": "Note", "arguments": written()})),
    ],
)
async def test_the_reply_is_found(vendor, says, live):
    call = await asked(vendor(DeepSeek, behave=lambda _: says).member(), live=live)
    assert (call.fields["text"], call.usage.calls) == ("Trams run on rails.", 1)


@pytest.mark.parametrize(
    "says",
    [
        Says(f"<think>{DRAFT}</think>I'd rather not say."),
        Says(f"<think>{DRAFT}"),
        Says("", reasoning=DRAFT, is_cut_off=True),
        Says("I'd rather not say.", reasoning=DRAFT),
    ],
)
async def test_a_thought_does_not_pass_for_the_reply(vendor, says):
    with pytest.raises(UnusableReplyError):
        await asked(vendor(ChatServer, behave=lambda _: says).member())


async def test_a_reply_that_the_server_itself_rejects_is_repaired_and_paid_for(vendor):
    server = vendor(Groq)
    rejected = server.error("No JSON.", code="json_validate_failed", failed_generation="$5 per day")
    server.behave = first(1, rejected)
    call = await asked(server.member())
    assert "not accepted" in server.asked[-1].prompt and call.usage.output_tokens > 20


MEANT = [
    r"\frac{3}{4}",
    r"C:\new",
    r"C:\Program Files (x86)\nodejs",
    r"Open D:\temp\new folder or C:\Users\nina\notes.txt",
    r"2 \times 3 = \boxed{6}, \text{so} \beta \neq \sqrt{2}",
    r"$\nu \to \tau$ and \left( x \right)",
    r"\underline{it} matches \d+\.\d+",
]


@pytest.mark.parametrize("text", MEANT)
def test_single_backslashes_are_kept_as_meant(text):
    assert json.loads(object_in(written(text), "text"))["text"] == text


@pytest.mark.parametrize(
    "text",
    [
        *MEANT,
        "Option C:\nuse the bus\nto go",
        "def f(x):\n\ttop = x\n\treturn top\r\n",
        "name\tan\tto\ttimes\nu = 3\neq = 4\ne",
        "It costs $5\nu can pay $6",
        "C:\nFirst, é and 日本 </think>",
    ],
)
def test_a_reply_that_is_well_escaped_is_not_changed(text):
    assert json.loads(object_in(json.dumps({"text": text}), "text")) == {"text": text}


@given(st.text(st.sampled_from('\\"{}\n\t /uabfnrt0éC') | st.characters(min_codepoint=65)))
def test_any_text_survives(text):
    reply = {"text": text, "others": [{"text": "inner"}]}
    assert json.loads(object_in(f"Well:\n{json.dumps(reply)}", "text")) == reply


def test_a_panel_agrees_on_a_fraction_as_it_was_written(vendor):
    def behave(asked):
        return Says(json.dumps(reply_to(asked, position=r"\frac{3}{4}")).replace("\\\\", "\\"))

    server = vendor(ChatServer, behave=behave)
    panel = Panel(members=[server.member("a"), server.member("b")])
    assert ask("What is 6/8?", panel=panel).position == r"\frac{3}{4}"


async def test_live_text_shows_the_reply_and_not_the_thinking(vendor, monkeypatch):
    monkeypatch.setattr(request, "SECONDS_BETWEEN_TEXT_EVENTS", 0)
    text = r"Multiply it out, and it comes to 2 \times 3, " * 40
    says = Says(f"<think>{DRAFT}</think>{written(text)}")
    server = vendor(ChatServer, behave=lambda _: says)
    assert (await asked(server.member(), live=True)).shown == text
