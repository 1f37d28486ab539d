"""What a call should take, worked out from the size of the input and with no client."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from moot.documents import Attachment
from moot.evidence.parts import MOST_PART_BYTES, bytes_in, small_ones
from moot.evidence.views import is_shown_all
from moot.models.prices import price_of
from moot.models.providers import expected_window
from moot.models.search import expected_search
from moot.panel import Member, model_name
from moot.panel.tools import usable
from moot.prompts.composing import DOCUMENT_SHARE
from moot.protocol.phases import PHASES, PhaseName
from moot.result import Usage

BYTES_A_TOKEN = 3.5
# Prompts are fitted, and requests allowed, at 3 bytes a token.
CAUTION = BYTES_A_TOKEN / 3
PROMPT_TOKENS = 550  # moot's own words and the reply's schema.
ANSWER_TOKENS = 600
THINKING_TOKENS = 1000  # Billed as output, and only a guess until a member has drafted.
QUOTED_TOKENS = 600  # One reply's quotes, with their surroundings.
RESEARCH_STEPS = 2  # One that calls tools, and one that finds the results enough.
TOOL_TOKENS = 1200  # A tool's description and its results.
CALCULATOR_TOKENS = 150
NEW_IN_A_PART = 0.85  # The rest repeats the part before, or is left spare.


@dataclass(frozen=True)
class InputSize:
    """In tokens."""

    asked: int
    attached: int = 0
    small: int = 0
    """Of the attachments, those that go whole to every call."""
    may_skim: bool = False

    def __add__(self, tokens: int) -> Self:
        return replace(self, asked=self.asked + tokens)


def size_of(
    texts: Iterable[str], attachments: Sequence[Attachment] = (), may_skim: bool = False
) -> InputSize:
    def tokens(texts: Iterable[str]) -> int:
        return int(sum(map(bytes_in, texts)) / BYTES_A_TOKEN)

    every, small = ([it["text"] for it in some] for some in (attachments, small_ones(attachments)))
    return InputSize(tokens(texts), tokens(every), tokens(small), may_skim)


def likeness(member: Member) -> Hashable:
    """Members with the same likeness are expected to take the same, as a jury's seats are."""
    model = member.model if isinstance(member.model, str) else id(member.model)
    tools = tuple(it if isinstance(it, str) else None for it in member.tools)
    return model, member.base_url, member.context_window, member.max_output_tokens, tools


def expected_parts(member: Member, size: InputSize) -> int:
    """How many parts the member would read the attachments in; 0 if it needs none."""
    if size.may_skim or not size.attached or size.attached <= (room := _room(member, size)):
        return 0
    return math.ceil(size.attached / (NEW_IN_A_PART * min(room, MOST_PART_BYTES / BYTES_A_TOKEN)))


def expected(
    phase: PhaseName,
    member: Member,
    seats: int,
    size: InputSize,
    draft: Usage | None = None,
    parts: int = 0,
) -> Usage:
    """What one call should take. The member's `draft` tells best.

    Until it is known how many `parts` it has to read, a draft counts their calls too.
    It always counts the member's research.
    """
    unplanned = expected_parts(member, size) if phase == "analyze" and not parts else 0
    asked = min(size.asked, expected_window(member) * DOCUMENT_SHARE)
    sent = PROMPT_TOKENS + asked + _documents(phase, member, seats, size, parts or unplanned)
    written, billed = float(ANSWER_TOKENS), float(ANSWER_TOKENS + THINKING_TOKENS)
    if draft and draft.tokens:
        written = billed = draft.output_tokens / draft.calls
        if size.attached == size.small:
            sent = draft.input_tokens / draft.calls
    sent += PHASES[phase].reads * seats * min(written, ANSWER_TOKENS)
    tools = usable(member.tools, bool(size.attached))
    found = sum(CALCULATOR_TOKENS if it == "calculator" else TOOL_TOKENS for it in tools)
    sent += found * {"read": 0, "research": 1, "analyze": 1}.get(phase, seats)
    call = Usage.of(
        model_name(member.model),
        calls=1,
        input_tokens=round(sent),
        output_tokens=round(written * PHASES[phase].writes),
        cost=price_of(member).cost(sent, billed * PHASES[phase].writes),
    )
    before = []
    if unplanned:
        before += [expected("read", member, seats, size, parts=unplanned)] * unplanned
    if tools and phase == "analyze":
        step = expected("research", member, seats, size, parts=parts or unplanned)
        before += [step] * RESEARCH_STEPS + ([expected_search(member)] if "web" in tools else [])
    return Usage.total([call, *before]) if before else call


def _room(member: Member, size: InputSize) -> float:
    window = expected_window(member)
    free = window - (member.max_output_tokens or min(window // 4, 8192))
    # A long conversation gives way to the attachments.
    return max(free - min(size.asked, free / 2), window / 8) * DOCUMENT_SHARE / CAUTION


def _documents(phase: PhaseName, member: Member, seats: int, size: InputSize, parts: int) -> float:
    """The tokens of the attachments, and of the quotes from them, that one call is shown."""
    if not size.attached:
        return 0
    if phase == "read":
        return size.attached / parts / NEW_IN_A_PART * CAUTION
    is_alone = phase in ("research", "analyze")
    if (is_alone and parts) or (phase == "research" and "documents" in member.tools):
        shown = size.small + parts * QUOTED_TOKENS
    elif is_alone or is_shown_all(phase, seats) or size.attached == size.small:
        shown = size.attached
    else:
        shown = size.small + seats * QUOTED_TOKENS * (1 + expected_parts(member, size))
    return min(shown, _room(member, size))
