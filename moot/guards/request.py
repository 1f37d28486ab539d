"""The stated limits on input, each refused at once by name."""

from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from typing_extensions import TypedDict

from moot.documents import MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS, Attachment
from moot.errors import InputError
from moot.panel.definition import explain
from moot.protocol.conversation import HistoryMessage, newest, texts_of
from moot.protocol.equality import fold
from moot.protocol.format1 import with_history
from moot.protocol.schemas import Schema, checked_schema
from moot.text import one_line, storable

MAX_QUESTION_CHARACTERS = 100_000
MAX_OPTIONS = 50
MAX_OPTION_CHARACTERS = 2_000


def checked_text(text: str, what: str) -> str:
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise InputError(
            f"The {what} has {len(text):,} characters; the limit is "
            f"{MAX_QUESTION_CHARACTERS:,}. Put long material in an attachment."
        )
    if not text.strip():
        raise InputError(f"The {what} is empty. Write it out in words.")
    return storable(text).strip()


def _checked_type(given: Any) -> Schema | None:
    return None if given is None else checked_schema(given)


class Provenance(TypedDict, total=False):
    """The only parts of a `Handover` that a request can carry."""

    follows: str
    screened: int
    dropped: int
    has_system_text: bool
    required_text: list[str]
    callers: Annotated[
        list[Annotated[str, Field(pattern="^[a-z0-9-]{1,64}$")]], Field(max_length=64)
    ]


class Request(BaseModel):
    """What someone asks of a panel or a workflow."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    question: str = ""
    options: list[str] = []
    answer_type: Annotated[Schema | None, BeforeValidator(_checked_type)] = None
    attachments: list[Attachment] = []
    background: str = ""
    history: list[HistoryMessage] = []
    skim: bool = False
    require: str | None = None
    ask_me: bool = False
    trust_input: bool = False
    moot_handover: Provenance = {}

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        """A request, or an `InputError` that names the fault. None counts as not given."""
        given = {name: value for name, value in fields.items() if value is not None}
        try:
            request = cls(**{"question": "", **given})
        except ValidationError as error:
            cause = error.errors()[0].get("ctx", {}).get("error")
            raise InputError(str(cause or explain(error))) from None
        return request._with_newest_history()

    def _with_newest_history(self) -> Self:
        if not self.history:
            return self
        kept, handover = newest(self.history), self.moot_handover.copy()
        if sum(map(len, texts_of(kept))) > MAX_ATTACHMENT_BYTES:
            raise InputError("The history's last exchange is past the limit of 20 MB. Shorten it.")
        handover["dropped"] = handover.get("dropped", 0) + len(self.history) - len(kept)
        history = [it | {"content": storable(it["content"])} for it in kept]
        return self.model_copy(update={"history": history, "moot_handover": handover})

    @model_validator(mode="before")
    @classmethod
    def _read_format_1(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return with_history(fields)

    @model_validator(mode="after")
    def _has_one_kind_of_answer(self) -> Self:
        if self.options and self.answer_type:
            raise InputError(
                "Give options or an answer's type, not both. A schema can list an `enum`."
            )
        return self

    @field_validator("question")
    @classmethod
    def _check_question(cls, question: str) -> str:
        return checked_text(question, "question")

    @field_validator("background")
    @classmethod
    def _check_background(cls, background: str) -> str:
        if len(background) > MAX_ATTACHMENT_BYTES:
            raise InputError("The background is past the limit of 20 MB. Shorten it.")
        return storable(background)

    @field_validator("options")
    @classmethod
    def _check_options(cls, options: list[str]) -> list[str]:
        if len(options) > MAX_OPTIONS:
            raise InputError(f"There are {len(options)} options; the limit is {MAX_OPTIONS}.")
        if len(options) == 1:
            raise InputError("One option is no choice. Give at least two, or none.")
        seen: dict[str, str] = {}
        for option in options:
            if not 0 < len(option.strip()) <= MAX_OPTION_CHARACTERS:
                raise InputError(
                    f"An option is empty or past the limit of {MAX_OPTION_CHARACTERS:,} characters."
                )
            if fold(option) in seen:
                raise InputError(f"Duplicate option `{one_line(option, 60)}`. Give each once.")
            seen[fold(option)] = one_line(storable(option))
        return list(seen.values())

    @field_validator("require")
    @classmethod
    def _check_require(cls, require: str | None, info: ValidationInfo) -> str | None:
        options = {fold(it): it for it in info.data.get("options", ())}
        if require is not None and fold(require) not in options:
            raise InputError(
                f"`{one_line(require, 60)}` is required, but is not one of the options. "
                "Give it as an option, with at least one other."
            )
        return require and options[fold(require)]

    @field_validator("attachments")
    @classmethod
    def _check_attachments(cls, attachments: list[Attachment]) -> list[Attachment]:
        if len(attachments) > MAX_ATTACHMENTS:
            raise InputError(
                f"There are {len(attachments)} attachments; the limit is {MAX_ATTACHMENTS}."
            )
        if sum(len(attachment["text"]) for attachment in attachments) > MAX_ATTACHMENT_BYTES:
            raise InputError("The attachments are past the limit of 20 MB in all. Send fewer.")
        return [
            {"name": one_line(storable(it["name"]), 200), "text": storable(it["text"])}
            for it in attachments
        ]
