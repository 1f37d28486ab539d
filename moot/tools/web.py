"""Searches the web with the member's own provider."""

from datetime import date

from langchain_core.messages import HumanMessage, SystemMessage

from moot.models.providers import client_for
from moot.models.search import SearchCall
from moot.prompts import instruction
from moot.prompts.composing import Quote
from moot.prompts.forms import Form
from moot.protocol.replies import SearchReport
from moot.protocol.transcript import Excerpt
from moot.text import one_line
from moot.tools.base import (
    MOST_PLACE_CHARACTERS,
    MOST_RESULT_CHARACTERS,
    OfferedTool,
    ToolError,
    ToolUse,
)

MOST_SOURCES = 8
MOST_CITED_CHARACTERS = 300
_MOST_REPORT_CHARACTERS = MOST_RESULT_CHARACTERS - MOST_SOURCES * MOST_CITED_CHARACTERS


async def _search(use: ToolUse) -> list[Excerpt]:
    """The report is a model's wording, and is named so. Each source follows, under its address."""
    client, form = await client_for(use.member), Form(SearchReport)
    use.call = call = SearchCall(client, use.member, "search", form, use.limits, **use.options)
    task = instruction("search", __package__, date=date.today().isoformat())
    reply = await call.reply(
        [SystemMessage(task), HumanMessage(Quote("query", use.input).fenced())]
    )
    sources = {it.url: it for it in reply["sources"] if it.url.startswith(("http://", "https://"))}
    if not sources:
        raise ToolError("The search gave no sources.")
    query = one_line(use.input, MOST_PLACE_CHARACTERS)
    report = one_line(reply["report"], _MOST_REPORT_CHARACTERS)
    return [
        Excerpt.of("a model's summary of a web search", query, report),
        *(
            Excerpt.of(url, "", one_line(it.text or url, MOST_CITED_CHARACTERS))
            for url, it in list(sources.items())[:MOST_SOURCES]
        ),
    ]


WEB = OfferedTool(
    "web",
    "Searches the web, and reports with its sources. Input: one question that stands alone.",
    _search,
    asks_a_model=True,
)
