"""The tools of one round of drafts: what each member is offered, and one guarded way to call it."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import chain, count
from typing import TYPE_CHECKING, Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import Tool

from moot.documents import Attachment
from moot.errors import BudgetError, GuardError, MaxCostError, MootError
from moot.guards.screening import first_block
from moot.panel import Member, Roster
from moot.panel.tools import McpServer, is_object
from moot.protocol.transcript import Excerpt
from moot.result import Block
from moot.text import as_sentence, one_line, redact, storable
from moot.tools.base import MOST_RESULT_CHARACTERS, OfferedTool, ToolError, ToolInputError, ToolUse
from moot.tools.calculator import CALCULATOR
from moot.tools.documents import DocumentTools
from moot.tools.langchain import from_langchain
from moot.tools.web import WEB

if TYPE_CHECKING:
    from moot.tools.mcp import McpConnection

MOST_ERROR_CHARACTERS = 500
MOST_OFFERED_CHARACTERS = 60_000  # Of one server's descriptions, which every step pays for.

Fields = dict[str, Any]


@dataclass
class Offer:
    tools: list[OfferedTool] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What could not be offered, and why."""


class Toolbox:
    """A server is started when it is first needed, and the members share it until `close`."""

    def __init__(self, roster: Roster, attachments: Sequence[Attachment]) -> None:
        self._roster = roster
        documents = DocumentTools(attachments).offered() if attachments else []
        self._built_in = {"calculator": [CALCULATOR], "documents": documents, "web": [WEB]}
        self._servers: dict[McpServer, asyncio.Task[Offer]] = {}
        self._connections: list[McpConnection] = []

    async def close(self) -> None:
        for opening in self._servers.values():
            opening.cancel()
        await asyncio.gather(*(it.close() for it in self._connections))

    async def offer_to(self, member: Member) -> Offer:
        offers = await asyncio.gather(*map(self._offer_of, member.tools))
        tools: dict[str, OfferedTool] = {}
        for tool in (it for offer in offers for it in offer.tools):
            names = chain([tool.name], (f"{tool.name}_{number}" for number in count(2)))
            name = next(it for it in names if it not in tools)
            tools[name] = replace(tool, name=name)
        return Offer([*tools.values()], [note for offer in offers for note in offer.notes])

    async def _offer_of(self, given: Any) -> Offer:
        if isinstance(given, McpServer):
            if given not in self._servers:
                self._servers[given] = asyncio.create_task(self._open(given))
            return await asyncio.shield(self._servers[given])
        return Offer([from_langchain(given)] if is_object(given) else self._built_in[given])

    async def _open(self, server: McpServer) -> Offer:
        mcp = await asyncio.to_thread(import_module, "moot.tools.mcp")  # It is slow to load.
        self._connections.append(connection := mcp.McpConnection(server))
        offer, room = Offer(), MOST_OFFERED_CHARACTERS
        try:
            async with asyncio.timeout(self._roster.limits.tool_timeout):
                listed: list[OfferedTool] = await connection.tools()
            for number, tool in enumerate(listed):
                if (room := room - len(tool.name) - len(tool.description)) < 0:
                    fitted = f"Only {number} of the {len(listed)} tools of {server.label} fitted."
                    offer.notes.append(f"{fitted} Choose some with `only`.")
                    break
                if await self._block(tool.name, f"{tool.name}: {tool.description}"):
                    name = one_line(tool.name, 60)
                    offer.notes.append(f"The guard refused the description of the tool `{name}`.")
                else:
                    offer.tools.append(tool)
        except (ToolError, TimeoutError, GuardError) as error:
            return Offer(notes=[f"The MCP server {server.label} is left out. {self._said(error)}"])
        return offer

    async def use(self, tool: OfferedTool, use: ToolUse, config: RunnableConfig) -> Fields:
        """The fields of the call's entry, however the tool behaves."""
        outcome: Fields = {}

        async def traced(_: str) -> str:
            outcome.update(await self._screened(tool, await self._attempt(tool, use)))
            return outcome.get("error") or "\n\n".join(it.text for it in outcome["evidence"])

        await Tool(tool.name, None, tool.description, coroutine=traced).ainvoke(use.input, config)
        return outcome | {"usage": use.call.usage if use.call else None}

    async def _attempt(self, tool: OfferedTool, use: ToolUse) -> Fields:
        began, limits = time.monotonic(), self._roster.limits
        # A model's call has a deadline of its own.
        deadline = asyncio.timeout(None if tool.asks_a_model else limits.tool_timeout)
        try:
            async with deadline:
                outcome = _bounded(tool, await tool.run(use))
        except ToolInputError as error:
            outcome = {"error": str(error)}
        except Exception as error:
            if isinstance(error, BudgetError) and limits.stop_at_max_cost:
                raise MaxCostError from None
            outcome = {"error": (said := self._said(error)), "timed_out": deadline.expired()}
            outcome["omitted"] = [f"The tool `{tool.name}` failed. {said}"]
        return outcome | {"seconds": round(time.monotonic() - began, 3)}

    async def _screened(self, tool: OfferedTool, outcome: Fields) -> Fields:
        """An error is outside text too. What can't be screened is dropped."""
        if not (tool.brings_outside_text and (outcome.get("evidence") or outcome.get("omitted"))):
            return outcome
        texts = [f"{it.source}\n{it.text}" for it in outcome.get("evidence", ())]
        try:
            block = await self._block(tool.name, "\n\n".join(texts) or outcome["error"])
        except GuardError as error:
            block, why = None, f"It could not be screened. {error}"
        else:
            if not block:
                return outcome
            why = "The guard took it for an injection."
        dropped: Fields = {
            "evidence": [],
            "error": f"The result was dropped. {why}",
            "blocked": block,
        }
        return outcome | dropped | {"omitted": [f"A result of `{tool.name}` was dropped. {why}"]}

    async def _block(self, source: str, text: str) -> Block | None:
        return await first_block([(source, text)], self._roster.guard, self._roster.limits)

    def _said(self, error: Exception) -> str:
        if isinstance(error, TimeoutError) and not error.args:
            return f"No reply within {self._roster.limits.tool_timeout:g} s (`tool_timeout`)."
        kind = "" if isinstance(error, ToolError | MootError) else f"{type(error).__name__}: "
        return as_sentence(one_line(storable(redact(f"{kind}{error}")), MOST_ERROR_CHARACTERS))


def _bounded(tool: OfferedTool, found: Sequence[Excerpt]) -> Fields:
    """A key that a tool gives away is hidden first, so that a cut can't leave half of it."""
    if not tool.brings_outside_text:
        return {"evidence": list(found)}
    evidence, omitted = [], []
    for it in found:
        source, place, text = (storable(redact(part)) for part in (it.source, it.place, it.text))
        if len(text) > MOST_RESULT_CHARACTERS:
            cut = f"cut to {MOST_RESULT_CHARACTERS:,} of {len(text):,} characters"
            text = f"{text[:MOST_RESULT_CHARACTERS]} [{cut}]"
            omitted.append(f"A result of `{tool.name}` was {cut}.")
        evidence.append(Excerpt.of(source, place, text))
    return {"evidence": evidence, "omitted": omitted}
