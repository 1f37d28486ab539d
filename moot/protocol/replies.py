"""The typed replies that members give. A field's description is part of the prompt."""

import json
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from moot.text import one_line, storable


def _filled(text: str) -> str:
    if not text:
        raise ValueError("must not be empty")
    return text


def _as_text(value: Any) -> str:
    """Where no schema is enforced, a model may write a tool's arguments as an object."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


Prose = Annotated[str, AfterValidator(lambda text: storable(text).strip())]
Line = Annotated[Prose, AfterValidator(one_line)]
Statement = Annotated[Prose, AfterValidator(_filled)]


def _optional(description: str) -> Any:
    """A list that is asked for, though leaving it out is no reason to pay for a repair."""
    return Field(default_factory=list, description=description)


class ModelReply(BaseModel):
    """Fields are generated in order, so reasoning comes before the verdict that rests on it."""

    model_config = ConfigDict(defer_build=True)


class QuotedFinding(ModelReply):
    quote: Prose = ""
    source: Line = ""
    text: Line
    blocking: bool = Field(
        False,
        description="It is `blocking` only if it alone rules out the option under review: a real "
        "fault that its quote shows, and never a doubt or a matter of taste",
    )


def _findings(what: str) -> Any:
    """A form asks for these in place of `key_insights`, when there is something to quote."""
    return _optional(
        f"{what}. Each has a `quote` (the few exact words of the material that show it, from one "
        "place and with nothing left out; code checks it; empty if there are none), its `source` "
        "(the file), and its `text` (a sentence that stands alone)"
    )


class PartNotes(ModelReply):
    summary: Prose = Field(
        description="in a few sentences, what this part adds, with any count or total asked for"
    )
    findings: list[QuotedFinding] = _findings("what could bear on the answer, the weightiest first")


class CorrectedQuote(ModelReply):
    number: int
    quote: Prose


class Correction(ModelReply):
    quotes: list[CorrectedQuote] = _optional("for each finding, its `number` and the new `quote`")


class WantedCall(ModelReply):
    tool: Line
    input: Annotated[Prose, BeforeValidator(_as_text)] = ""


class ResearchStep(ModelReply):
    plan: Prose = Field("", description="what you still need to work out or look up, briefly")
    calls: list[WantedCall] = Field(
        description="each with a `tool` and its `input`, as text; empty if you need nothing more"
    )
    is_last: bool = Field(
        False, description="true if you will need no further call, whatever these give"
    )


class SearchReport(ModelReply):
    """Asked for as plain text, since few models take a schema and a search at once."""

    report: Prose


class Conclusion(ModelReply):
    main_response: Prose = Field(description="your full answer, in Markdown")
    position: Line = Field(
        description="your conclusion at its plainest: the bare value, choice or recommendation"
    )
    rationale: Line = Field("", description="the deciding reason, in a sentence")
    key_insights: list[Line] = _optional(
        "what the asker must not miss, a standalone sentence each; none for a simple fact"
    )
    findings: list[QuotedFinding] = _findings("what the asker must not miss")
    would_change_if: Line = Field("", description="the fact that would change your conclusion")
    confidence: float = Field(ge=0, le=1, description="the chance that you are right, from 0 to 1")
    cannot_decide: bool = Field(
        description="false, unless no option fits or facts that you need are missing"
    )
    action: Line | None = Field(None, description="the kind of action that this reply takes")


class Draft(Conclusion):
    questions_for_others: list[Line] = _optional("what you would need to know, if anything")
    next_action: Line = Field("", description="the first step to take; empty if there is none")


class Critique(ModelReply):
    critique: Statement = Field(
        description="for each proposal, by its label: what is wrong, and what is worth keeping"
    )
    key_insights: list[Line] = _optional("anything important that every proposal missed")
    findings: list[QuotedFinding] = _findings("anything important that every proposal missed")
    withdrawn: list[Line] = _optional(
        "the labels of your own blocking findings that you now see are wrong or don't block; "
        "never give one up just to agree"
    )
    same_conclusion: list[list[Line]] = _optional(
        "groups of labels whose proposals would have the asker do or believe the same thing"
    )
    out_of_role: list[Line] = _optional("the labels of those that plainly break their role's rules")
    ranking: list[Line] = Field([], description="every label once, the best first")


class CitedPoint(ModelReply):
    text: Line
    sources: list[Line] = []
    disputed: bool = False


class Objection(ModelReply):
    proposal: Line
    why: Line


class WriteUp(ModelReply):
    main_response: Statement = Field(description="the panel's full answer, in Markdown")
    title: Line = Field("", description="the decision and its subject, as a short heading")
    points: list[CitedPoint] = _optional(
        "only findings that are repeated or disputed, each with its `text` (a sentence), `sources` "
        "(the id of each finding, critique or proposal that makes it) and `disputed` (if so, give "
        "and cite both sides; a rejected conclusion is no dispute)"
    )
    rejected: list[Objection] = _optional(
        "for each other conclusion, the label of a `proposal` that holds it and `why` it loses"
    )
    questions_for_others: list[Line] = _optional(
        "the few open questions that could alter the decision"
    )
    next_steps: list[Line] = _optional("what to do next, in order, unless your answer says it")
    in_answer: list[Line] = _optional(
        "the id of each finding in your answer or steps; the rest are appended"
    )
    would_change_if: Line = Field(
        "", description="the fact that would change the conclusion; empty if obvious"
    )


class Revision(Conclusion, WriteUp):
    adopt: Line | None = Field(
        None,
        description="the label of the proposal whose conclusion you now hold, your own included; "
        "null only for a conclusion that none of them reaches",
    )


class Ballot(ModelReply):
    reasoning: Prose = Field(description="one sentence on what sets the best one apart")
    ranking: list[Line] = Field([], description="every label once, the best first")


class Pick(ModelReply):
    reason: Statement = Field(description="why this proposal is the one to take")
    choice: Line = Field(description="the label of the proposal you pick")


class Rating(ModelReply):
    explanation: Statement = Field(description="what the answer gets right and what it lacks")
    rating: int = Field(ge=1, le=5, description="1 (wrong) to 5 (complete and correct)")


class Approval(ModelReply):
    reasons: list[Line] = Field(
        min_length=1, description="whether it meets the requirement, and what must change if not"
    )
    approved: bool = Field(
        description="true if it is what was required, even if it could be improved"
    )
