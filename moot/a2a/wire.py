"""What one moot sends another as a data part. It holds facts and never a prompt."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from moot.documents import MAX_ATTACHMENT_BYTES, Attachment
from moot.errors import InputError
from moot.evidence.fitting import IfTooLong, Passage, View
from moot.guards.request import Request
from moot.panel import MAX_MEMBERS, Member
from moot.panel.definition import explain
from moot.prompts.composing import Assignment, Quote
from moot.prompts.forms import Form
from moot.prompts.typed import AnswerType
from moot.protocol.conversation import HistoryMessage
from moot.protocol.phases import PHASES, PhaseName
from moot.protocol.replies import ModelReply, Prose
from moot.protocol.schemas import checked_schema
from moot.state import RunInput
from moot.text import storable

# An agent card names one of these as an extension, to say which data part it takes.
PANEL = "urn:moot:panel:2"
MEMBER = "urn:moot:member:2"
GUARD = "urn:moot:guard:1"

_NOTES_TITLE = "notes from the panel's chair"
_MOST_QUOTES = 4 * MAX_MEMBERS
_MOST_LABELS = 10_000

Text = Annotated[str, AfterValidator(storable)]
Short = Annotated[str, StringConstraints(max_length=2000), AfterValidator(storable)]
Label = Annotated[str, StringConstraints(pattern="^[A-Z0-9]{1,12}$")]
LabelledField = Literal["adopt", "ranking", "choice", "same_conclusion", "out_of_role", "withdrawn"]


class Verdict(ModelReply):
    """A remote guard's answer."""

    blocked: bool = Field(strict=True)
    score: float = Field(ge=0, le=1)
    passage: Prose


class Quoted(BaseModel):
    title: Short
    text: Text


class SentPassage(BaseModel):
    order: int
    text: Text
    surroundings: Text = ""


class RemoteTask(BaseModel):
    """One phase's assignment. The far side screens all of it and writes its own prompt."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    phase: PhaseName = "analyze"
    question: str
    options: list[str] = []
    answer_type: dict[str, Any] | None = None
    attachments: list[Attachment] = []
    """Those that the phase shows, or the part of them that is to be read."""
    if_too_long: IfTooLong = "skim"
    passages: list[SentPassage] = []
    is_partial: bool = False
    asks_quotes: bool = False
    require: str | None = None
    background: Text = ""
    history: list[HistoryMessage] = []
    shared: list[Quoted] = Field([], max_length=_MOST_QUOTES)
    own: list[Quoted] = Field([], max_length=_MOST_QUOTES)
    notes: list[Short] = Field([], max_length=_MOST_QUOTES)
    labels: list[Label] = Field([], max_length=MAX_MEMBERS)
    """Of the proposals that are shown."""
    choices: dict[LabelledField, Annotated[list[Label], Field(max_length=_MOST_LABELS)]] = {}
    """The labels that each of these fields may name."""
    actions: list[Short] = Field([], max_length=_MOST_QUOTES)
    without: list[Short] = Field(["action"], max_length=_MOST_QUOTES)
    required_text: list[Short] = Field([], max_length=_MOST_QUOTES)
    kept_text: list[Short] = Field([], max_length=_MOST_QUOTES)
    forbidden_actions: list[Short] = Field([], max_length=_MOST_QUOTES)
    answer_words: int | None = Field(None, ge=1, le=100_000)
    callers: list[str] = []

    @classmethod
    def of(cls, given: RunInput, assignment: Assignment, callers: list[str]) -> Self:
        form, own = assignment.form, list(assignment.own)
        view = assignment.view or View(given["attachments"])
        if requirement := assignment.variables.get("requirement"):
            own.append(Quote("the requirement", requirement))
        return cls.checked(
            {key: given[key] for key in ("question", "options", "require", "background")}
            | {
                "attachments": view.documents,
                "if_too_long": view.if_too_long,
                "passages": [vars(passage) for passage in view.passages],
                "is_partial": view.is_partial,
                "asks_quotes": form.asks_quotes,
                "history": given["history"],
                "answer_type": form.answer_type and form.answer_type.schema,
                "phase": assignment.phase,
                "shared": [vars(quote) for quote in assignment.shared],
                "own": [vars(quote) for quote in own],
                "notes": assignment.notes,
                "labels": form.labels,
                "choices": {
                    name: it for name, it in form.choices.items() if name in get_args(LabelledField)
                },
                "actions": form.choices.get("action", ()),
                "without": sorted(form.without),
                "required_text": form.required_text,
                "kept_text": form.kept_text,
                "forbidden_actions": assignment.member.forbidden_actions,
                "answer_words": form.answer_words,
                "callers": callers,
            }
        )

    @classmethod
    def checked(cls, data: dict[str, Any]) -> Self:
        try:
            return cls(**data)
        except ValidationError as error:
            raise InputError(f"The assignment is not valid: {explain(error)}") from None

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        needed = {"vote": "ranking", "decide": "choice"}.get(self.phase)
        if needed and not any(name == needed and it for name, it in self.choices.items()):
            raise ValueError(f"the phase `{self.phase}` needs `choices` for `{needed}`.")
        quoted = sum(len(quote.text) for quote in (*self.shared, *self.own))
        quoted += sum(len(it.text) + len(it.surroundings) for it in self.passages)
        if quoted + len(self.background) > MAX_ATTACHMENT_BYTES:
            raise ValueError("the background and quotes are past the limit of 20 MB in all.")
        return self

    @property
    def asks_for_answer(self) -> bool:
        return "main_response" in PHASES[self.phase].reply.model_fields

    def request(self, **changes: Any) -> Request:
        """The question and documents, held to the same limits as anyone's."""
        fields = {name: getattr(self, name) for name in ("question", "options", "attachments")}
        fields |= {
            "background": self.background,
            "history": self.history,
            "answer_type": self.answer_type,
        }
        fields["moot_handover"] = {"callers": self.callers}
        if self.asks_for_answer:
            fields["moot_handover"]["required_text"] = self.required_text
        fields |= {"require": self.require, "skim": self.if_too_long != "split"}
        return Request.checked(**fields | changes)

    def quoted_text(self) -> Iterator[tuple[str, str]]:
        """What must be screened besides the request."""
        for quote in (*self.shared, *self.own):
            yield quote.title, f"{quote.title}\n{quote.text}"
        yield "quotes", "\n\n".join(f"{it.text}\n{it.surroundings}" for it in self.passages)
        yield "actions", "\n".join([*self.actions, *self.forbidden_actions])
        yield "required text", "\n".join(self.kept_text)
        yield from (("notes", note) for note in self.notes)

    def assignment(self, member: Member, request: Request) -> Assignment:
        """The assignment for the far side's own member. All that the caller wrote is fenced."""
        reply = PHASES[self.phase].reply
        choices = dict(
            [("position", request.options), ("action", self.actions), *self.choices.items()]
        )
        unasked = {it for it in get_args(LabelledField) if not choices.get(it)}
        without = {*self.without, *unasked}
        fields = reply.model_fields.keys() - (without - {next(iter(reply.model_fields))})
        schema = self.answer_type and checked_schema(self.answer_type)
        form = Form(
            reply,
            {name: values for name, values in choices.items() if values and name in fields},
            frozenset(reply.model_fields.keys() - fields),
            self.answer_words,
            self.required_text if "main_response" in fields else (),
            self.kept_text if "main_response" in fields else (),
            labels=self.labels,
            question=self.question,
            answer_type=AnswerType(schema) if schema and "position" in fields else None,
            asks_quotes=self.asks_quotes or self.phase == "read",
            asks_blocking=bool(self.require),
        )
        own = [Quote(it.title, it.text) for it in self.own]
        if self.notes:
            own.append(Quote(_NOTES_TITLE, "\n".join(self.notes)))
        notes = [f"The {_NOTES_TITLE} are part of your task."] if self.notes else []
        shared = [Quote(it.title, it.text) for it in self.shared]
        variables = {"requirement": "the one quoted below."}
        passages = [Passage(**dict(it)) for it in self.passages]
        view = View(request.attachments, self.if_too_long, passages, self.is_partial)
        return Assignment(
            member, self.phase, form, shared, own, notes, variables=variables, view=view
        )
