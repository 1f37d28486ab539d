"""Builds a member's prompt: the shared part first, outside text fenced, and all of it fitting."""

import random
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from moot.documents import Attachment, select_passages
from moot.errors import CallError
from moot.guards import roles
from moot.panel import Member
from moot.prompts import instruction
from moot.prompts.forms import Form
from moot.state import Brief, Phase
from moot.text import one_line

# The same share in every phase, so that a provider's cache of the prompt's start keeps hitting.
DOCUMENT_SHARE = 0.6
RESERVED_TOKENS = 150  # For the chat template and a repair note.
FENCE_TOKENS = 30
SHORT_QUESTION_CHARACTERS = 2000  # Short enough for each member to read apart.
CUT_MARK = " […]"
_FENCE_TAG = re.compile(r"<(?=\s*/?\s*data\b)", re.IGNORECASE)
_ranking = threading.Lock()

CountTokens = Callable[[str], int]


@dataclass(frozen=True)
class Quote:
    """Text that moot did not write."""

    title: str
    text: str

    def fenced(self) -> str:
        title = re.sub('["<>]', "'", self.title)
        return f'<data name="{title}">\n{_FENCE_TAG.sub("&lt;", self.text)}\n</data>'

    def plainly_fenced(self) -> str:
        """Small models copy tags. The fence is longer than any run of quotes within it."""
        fence = '"' * max([3, *(len(run) + 1 for run in re.findall('"+', self.text))])
        title = one_line(self.title).replace('"', "'")
        return f"{title[:1].upper()}{title[1:]}:\n{fence}\n{self.text}\n{fence}"


@dataclass(frozen=True)
class Assignment:
    """What one member is asked to do in one phase."""

    member: Member
    phase: Phase
    form: Form
    shared: Sequence[Quote] = ()
    """Shown alike to every member in this phase."""
    own: Sequence[Quote] = ()
    notes: Sequence[str] = ()
    """moot's own instructions to this member."""
    variables: Mapping[str, str] = field(default_factory=dict)
    options: Sequence[Quote] = ()
    """Filled in from the brief, and never shortened."""
    task: str | None = None
    """The file that words the task, if not the phase's own."""
    is_plain: bool = False
    """For a local model, which first replies in prose and is shown the form afterwards."""


@dataclass(frozen=True)
class Prompt:
    messages: list[BaseMessage]
    omitted: list[str]


def compose(brief: Brief, assignment: Assignment, room: int, count: CountTokens) -> Prompt:
    """The prompt, within `room` tokens, and a note of everything that had to be left out."""
    if options := list(brief["options"]):
        # Models favour a place in a list, so each member gets an order of its own.
        random.Random(f"{brief['run_id']}{assignment.member.name}").shuffle(options)
        listed = Quote("options", "\n".join(f"- {option}" for option in options))
        assignment = replace(assignment, options=[listed])
    system = instruction("system_plain" if assignment.is_plain else "system")
    room -= RESERVED_TOKENS + count(system)
    share = int((room - count("\n".join([brief["question"], *brief["options"]]))) * DOCUMENT_SHARE)
    documents, omitted = _documents(brief, max(share, 1), count)
    head = [*documents, Quote("question", brief["question"])]
    text = _render(head, assignment)
    if count(text) > room:
        assignment, cuts = _shortened(head, assignment, room, count)
        text, omitted = _render(head, assignment), [*omitted, *cuts]
    return Prompt([SystemMessage(system), HumanMessage(text)], omitted)


def _join(quotes: Sequence[Quote], fence: Callable[[Quote], str] = Quote.fenced) -> str:
    return "\n\n".join(map(fence, quotes))


def _render(head: Sequence[Quote], assignment: Assignment) -> str:
    member, form = assignment.member, assignment.form
    wording = assignment.task or assignment.phase
    task = instruction(wording, words=form.answer_words, **assignment.variables)
    about = [f"Your role: {member.role}.", member.persona]
    if roles.is_restricted(member):
        about.append(f"You {roles.bounds(member)}.")
    identity = " ".join(filter(None, [*about, *assignment.notes]))
    if assignment.is_plain:
        parts = _plain_parts(head, assignment, identity, task)
    else:
        fields = form.schema["properties"].items()
        described = "\n".join(f"- {name}: {it['description']}" for name, it in fields)
        parts = [
            _join([*head, *assignment.shared]),
            task,
            instruction("fields", fields=described),
            _join([*assignment.options, *assignment.own]),
            identity,
            instruction("reply"),
        ]
    return "\n\n".join(filter(None, parts))


def _plain_parts(
    head: Sequence[Quote], assignment: Assignment, identity: str, task: str
) -> list[str]:
    """A small model responds to whatever it read last: the question, if it is to answer it."""
    *documents, question = head
    asked, material = [question, *assignment.options], [*assignment.shared, *assignment.own]
    if assignment.form.is_answer and len(question.text) <= SHORT_QUESTION_CHARACTERS:
        first, last = [*documents, *material], asked
    else:
        first, last = [*head, *material, *assignment.options], []
    if required := assignment.form.required_wording:
        task += f" Your answer {required}."
    fenced = partial(_join, fence=Quote.plainly_fenced)
    return [fenced(first), identity, task, fenced(last)]


def _documents(brief: Brief, budget: int, count: CountTokens) -> tuple[list[Quote], list[str]]:
    """The background, which is served first, and the attachments."""
    attached = tuple((it["name"], it["text"]) for it in brief["attachments"])
    background = (("background", brief["background"]),) if brief["background"] else ()
    quotes: list[Quote] = []
    omitted: list[str] = []
    for texts, share in ((background, 2 / 3 if attached else 1), (attached, 1)):
        if texts:
            room = int((budget - count(_join(quotes))) * share) - FENCE_TOKENS * len(texts)
            with _ranking:  # So that one member ranks the passages and the others reuse them.
                shown, notes = _passages(texts, brief["question"], max(room, 1), count)
            quotes += [Quote(it["name"], it["text"]) for it in shown]
            omitted += notes
    return quotes, omitted


@lru_cache(maxsize=4)
def _passages(
    texts: tuple[tuple[str, str], ...], question: str, budget: int, count: CountTokens
) -> tuple[list[Attachment], list[str]]:
    attachments = [Attachment(name=name, text=text) for name, text in texts]
    return select_passages(attachments, question, budget, count)


def _shortened(
    head: Sequence[Quote], assignment: Assignment, room: int, count: CountTokens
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
        if count(_render(head, cut_to(length))) <= room:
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
