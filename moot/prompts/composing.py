"""Builds a member's prompt: the shared part first, outside text fenced, and all of it fitting."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from moot.documents import Attachment
from moot.errors import CallError
from moot.evidence.fitting import FENCE_TOKENS, CountTokens, Fitted, View, fit
from moot.panel import Member
from moot.prompts import instruction
from moot.prompts.forms import Form
from moot.prompts.history import HISTORY_TITLE, fitted_history
from moot.protocol.phases import PhaseName
from moot.protocol.transcript import Extent
from moot.state import RunInput

# The same share in every phase, so that a provider's cache of the prompt's start keeps hitting.
DOCUMENT_SHARE = 0.6
RESERVED_TOKENS = 150  # For the chat template and a repair note.
CUT_MARK = " […]"
_FENCE_TAG = re.compile(r"<(?=\s*/?\s*data\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Quote:
    """Text that moot did not write."""

    title: str
    text: str

    def fenced(self) -> str:
        title = re.sub('["<>]', "'", self.title)
        return f'<data name="{title}">\n{_FENCE_TAG.sub("&lt;", self.text)}\n</data>'


@dataclass(frozen=True)
class Assignment:
    """What one member is asked to do in one phase."""

    member: Member
    phase: PhaseName
    form: Form
    shared: Sequence[Quote] = ()
    """Shown alike to every member in this phase."""
    own: Sequence[Quote] = ()
    notes: Sequence[str] = ()
    """moot's own instructions to this member."""
    variables: Mapping[str, str] = field(default_factory=dict)
    options: Sequence[Quote] = ()
    """Filled in from the brief, and never shortened."""
    view: View | None = None
    """What it is shown of the attachments. Left out, its phase decides that."""
    part: Extent | None = None
    """Which part of them that is, if it is reading in parts."""


@dataclass(frozen=True)
class Page:
    system: str
    start: str
    """The same in every call of a run, so that a provider can cache it."""
    rest: str

    @property
    def text(self) -> str:
        return self.start + self.rest


@dataclass(frozen=True)
class Prompt:
    messages: list[BaseMessage]
    omitted: list[str]
    shared_prefix: int
    coverage: float
    """The share of its view that it holds."""


Layout = Callable[[str, Sequence[Quote], Assignment], Page]
"""Takes the date, the documents followed by the question, and the assignment."""


def standard_layout(date: str, head: Sequence[Quote], assignment: Assignment) -> Page:
    fields = assignment.form.schema["properties"].items()
    described = "\n".join(f"- {name}: {it['description']}" for name, it in fields)
    parts = [
        _join(assignment.shared),
        task_of(assignment),
        instruction("fields", fields=described),
        _join([*assignment.options, *assignment.own]),
        identity(assignment),
    ]
    rest = "".join(f"\n\n{part}" for part in parts if part)
    return Page(instruction("system", date=date), _join(head), rest)


def task_of(assignment: Assignment, package: str | None = None) -> str:
    form, parts = assignment.form, [instruction(assignment.phase, package, **assignment.variables)]
    if form.answer_words:
        parts.append(f"Keep your answer to at most {form.answer_words} words.")
    if form.required_text:
        first, *others = form.required_text
        parts.append(" and contains ".join([f"Your answer starts with {first}", *others]))
    return " ".join(parts)


def identity(assignment: Assignment) -> str:
    member = assignment.member
    # A write-up speaks for all, so the writer's own slant is left out of it.
    persona = "" if assignment.phase == "write_up" else member.persona
    return " ".join(filter(None, [f"Your role: {member.role}.", persona, *assignment.notes]))


def compose(
    given: RunInput,
    assignment: Assignment,
    room: int,
    count: CountTokens,
    layout: Layout = standard_layout,
) -> Prompt:
    """The prompt, within `room` tokens, and a note of everything that had to be left out."""
    if (options := list(given["options"])) and assignment.phase != "write_up":
        # Models favour a place in a list, so each member gets an order of its own.
        random.Random(f"{given['run_id']}{assignment.member.name}").shuffle(options)
        listed = Quote("options", "\n".join(f"- {option}" for option in options))
        assignment = replace(assignment, options=[listed])
    if typed := assignment.form.answer_type:
        assignment = replace(assignment, options=[Quote("answer type", typed.text)])
    room -= RESERVED_TOKENS
    share = int((room - count("\n".join([given["question"], *given["options"]]))) * DOCUMENT_SHARE)
    history, forgotten = fitted_history(given, share - FENCE_TOKENS, count)
    conversation = [Quote(HISTORY_TITLE, history)] if history else []
    view = assignment.view or View(given["attachments"])
    documents, fitted = _documents(given, view, max(share - count(_join(conversation)), 1), count)
    documents, omitted = [*documents, *conversation], [*forgotten, *fitted.omitted]
    assignment = _with_passages(given, assignment, fitted)
    render = partial(layout, given["date"], [*documents, Quote("question", given["question"])])
    page = render(assignment)
    room -= count(page.system)
    if count(page.text) > room:
        assignment, cuts = _shortened(assignment, lambda it: count(render(it).text) <= room)
        page, omitted = render(assignment), [*omitted, *cuts]
    return Prompt(
        [SystemMessage(page.system), HumanMessage(page.text)],
        omitted,
        len(page.start),
        fitted.share,
    )


def _join(quotes: Sequence[Quote]) -> str:
    return "\n\n".join(quote.fenced() for quote in quotes)


def _documents(
    given: RunInput, view: View, budget: int, count: CountTokens
) -> tuple[list[Quote], Fitted]:
    """The background, which is served first, and the view of the attachments."""
    quotes, omitted = list[Quote](), list[str]()
    if text := given["background"]:
        room = budget * 2 // 3 if view.documents or view.passages else budget
        background = View([Attachment(name="background", text=text)])
        fitted = fit(background, given["question"], room, count)
        quotes, omitted = [Quote(it["name"], it["text"]) for it in fitted.documents], fitted.omitted
    fitted = fit(view, given["question"], budget - count(_join(quotes)), count)
    quotes += [Quote(it["name"], it["text"]) for it in fitted.documents]
    return quotes, replace(fitted, omitted=[*omitted, *fitted.omitted])


def _with_passages(given: RunInput, assignment: Assignment, fitted: Fitted) -> Assignment:
    """The assignment with its evidence, and with what it must know of that."""
    is_draft, shared, notes = (
        assignment.phase in ("research", "analyze"),
        [*assignment.shared],
        [*assignment.notes],
    )
    view = assignment.view or View()
    from_notes = assignment.phase == "analyze" and view.is_partial
    if fitted.passages:
        title = "tool results" if is_draft else "checked quotes"
        if not (is_draft or all(it.surroundings for it in view.passages)):
            title += " and tool results"
        shared.insert(0, Quote("your notes" if from_notes else title, fitted.passages))
    if from_notes or (fitted.is_partial and not is_draft):
        notes.append(instruction("from_notes" if from_notes else "from_quotes"))
    options = [*assignment.options]
    if given["require"] and "findings" in assignment.form.schema["properties"]:
        options.append(Quote("the option under review", given["require"]))
    return replace(assignment, shared=shared, notes=notes, options=options)


def _shortened(
    assignment: Assignment, has_room: Callable[[Assignment], bool]
) -> tuple[Assignment, list[str]]:
    """Cut the longest quotes to one length, the greatest at which the prompt fits."""

    def cut_to(length: int) -> Assignment:
        def cut(quotes: Sequence[Quote]) -> list[Quote]:
            return [
                quote
                if len(quote.text) <= length
                else Quote(quote.title, quote.text[:length] + CUT_MARK)
                for quote in quotes
            ]

        return replace(assignment, shared=cut(assignment.shared), own=cut(assignment.own))

    quotes = [*assignment.shared, *assignment.own]
    fits, too_long = 0, max((len(quote.text) for quote in quotes), default=0)
    while too_long - fits > 16:
        length = (fits + too_long) // 2
        if has_room(cut_to(length)):
            fits = length
        else:
            too_long = length
    if not fits:
        raise CallError(
            "The prompt does not fit this model's context. Move long text from the question to "
            "an attachment, or use a model with a larger `context_window`."
        )
    cuts = [
        f"In {assignment.phase}, {quote.title} was cut to {fits} of {len(quote.text)} characters."
        for quote in quotes
        if len(quote.text) > fits
    ]
    return cut_to(fits), cuts
