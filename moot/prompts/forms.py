"""The typed replies that members give, and the forms that ask for them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from moot.panel.definition import explain
from moot.text import one_line, storable
from moot.voting import position_key


def _filled(text: str) -> str:
    if not text:
        raise ValueError("must not be empty")
    return text


Prose = Annotated[str, AfterValidator(lambda text: storable(text).strip())]
Line = Annotated[Prose, AfterValidator(one_line)]
Statement = Annotated[Prose, AfterValidator(_filled)]


def _few(most: int, description: str) -> Any:
    # Asked for, not enforced: one item too many is no reason to pay for a repair.
    return Field(description=description, json_schema_extra={"maxItems": most})


class ModelReply(BaseModel):
    """Fields are generated in order, so reasoning comes before the verdict that rests on it."""

    model_config = ConfigDict(defer_build=True)


class Draft(ModelReply):
    main_response: Prose = Field(
        description="your full answer, with the facts and the working that lead to it"
    )
    position: Line = Field(
        description="just the value or the choice, or the plan's main measures in a few words"
    )
    key_insights: list[Line] = _few(2, "the points that matter most, a sentence each")
    questions_for_others: list[Line] = _few(1, "what you need to ask, if anything")
    next_action: Line = Field(description="the first step to take")
    would_change_if: Line = Field(description="the fact that would change your mind")
    confidence: float = Field(ge=0, le=1, description="the chance that you are right, from 0 to 1")
    cannot_decide: bool = Field(
        description="false, unless no option fits or facts that you need are missing"
    )
    action: Line | None = Field(None, description="the kind of action that this reply takes")

    @model_validator(mode="after")
    def _takes_a_position(self) -> Self:
        excused = self.cannot_decide or getattr(self, "adopt", None)
        if not excused and not (self.position and self.main_response):
            raise ValueError("`main_response` and `position` must not be empty")
        return self


class Revision(Draft):
    adopt: Line | None = Field(
        None, description="null, or the label of another proposal to take over as it stands"
    )


class Critique(ModelReply):
    critique: Statement = Field(description="what your check found, and how to mend any flaw")
    violation: Line | None = Field(
        None, description="null, unless its author has plainly done something forbidden"
    )


class Ballot(ModelReply):
    reasoning: Prose = Field(description="one sentence on what sets the best one apart")
    ranking: list[Line] = Field(min_length=1, description="every label once, the best first")


class Pick(ModelReply):
    reason: Statement = Field(description="why this proposal is the one to take")
    choice: Line = Field(description="the label of the proposal you pick")


class Rating(ModelReply):
    explanation: Statement = Field(
        description="a sentence on what the answer gets right and what it lacks"
    )
    rating: int = Field(ge=1, le=5, description="1 (wrong) to 5 (complete and correct)")


class Approval(ModelReply):
    reasons: list[Line] = Field(
        min_length=1,
        description="first quote how the deliverable begins; then say whether it does the job",
        json_schema_extra={"maxItems": 2},
    )
    approved: bool = Field(
        description="true if it is what was required, even if it could be improved"
    )


class InvalidReplyError(ValueError):
    """A reply that doesn't fill its form. The message is fit to show to the model."""


@dataclass(frozen=True)
class Form:
    """A reply type, narrowed for one call."""

    reply: type[ModelReply]
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The only values that a field may take."""
    without: frozenset[str] = frozenset()
    answer_words: int = 300
    required_text: Sequence[str] = ()
    """What a gate will look for in `main_response`."""

    @property
    def text_field(self) -> str:
        """The field that people watch being written."""
        return next(iter(self.reply.model_fields))

    @property
    def is_answer(self) -> bool:
        return issubclass(self.reply, Draft)

    @property
    def opens_in_prose(self) -> bool:
        return bool(self.schema["properties"][self.text_field].get("type") == "string")

    @property
    def required_wording(self) -> str:
        opening = [f"starts with {it}" for it in self.required_text[:1]]
        return " and contains ".join([*opening, *self.required_text[1:]])

    @property
    def words(self) -> dict[str, tuple[int, int]]:
        """The least and most words per field, for local models, which don't heed a prompt's."""
        least = 5 if "position" in self.choices else self.answer_words // 12
        return {
            "main_response": (least, self.answer_words * 11 // 20),
            "position": (1, 14),
            "key_insights": (4, 14),
            "questions_for_others": (4, 12),
            "next_action": (3, 12),
            "would_change_if": (3, 12),
            "critique": (15, 50),
            "reasoning": (5, 20),
            "reason": (10, 40),
            "explanation": (10, 50),
            "reasons": (5, 25),
        }

    @cached_property
    def schema(self) -> dict[str, Any]:
        properties = {
            name: self._narrowed(name, spec)
            for name, spec in _properties(self.reply).items()
            if name not in self.without
        }
        return {
            "title": self.reply.__name__,
            "description": "A panel member's reply.",
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    @property
    def local_schema(self) -> dict[str, Any]:
        properties = dict(self.schema["properties"])
        # Small models take `position` for their job title, and say "None" to `would_change_if`.
        for name, title in {"position": "final answer", "would_change_if": "main risk"}.items():
            if name in properties:
                properties[name] = properties[name] | {"title": title}
        if self.required_text:  # They ignore a request to start with given text.
            opening = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", self.required_text[0])
            pattern = {"pattern": f"^{opening}(?s:.*)$"}
            properties["main_response"] = properties["main_response"] | pattern
        return self.schema | {"properties": properties}

    def _narrowed(self, name: str, spec: dict[str, Any]) -> dict[str, Any]:
        text: dict[str, Any] = {"type": "string"}
        if choices := self.choices.get(name):
            text["enum"] = list(choices)
        if name == "main_response" and self.required_text:
            return {**spec, "description": f"{spec['description']}; it {self.required_wording}"}
        if name == "action":
            return {"description": spec["description"], **text}
        if not choices:
            return spec
        if "anyOf" in spec:
            return {**spec, "anyOf": [text, {"type": "null"}]}
        if "items" in spec:
            return {**spec, "items": text, "minItems": len(choices), "maxItems": len(choices)}
        return {**spec, **text}

    def parse(self, text: str) -> dict[str, Any]:
        """The reply's fields. Whatever surrounds the object, such as a code fence, is ignored."""
        body = text[max(text.find("{"), 0) : text.rfind("}") + 1] or text
        try:
            reply = self.reply.model_validate_json(body).model_dump(exclude=set(self.without))
        except ValidationError as error:
            raise InvalidReplyError(explain(error)) from None
        # An action outside the list is a matter for the role guard, not a malformed reply.
        for name in self.choices.keys() - {"action", "violation"}:
            value = reply[name]
            if isinstance(value, list):
                reply[name] = list(dict.fromkeys(self._choice(name, item) for item in value))
            elif value is not None and not reply.get("cannot_decide"):
                reply[name] = self._choice(name, value)
        if "action" in self.schema["properties"] and not reply["action"]:
            raise InvalidReplyError("`action` is required.")
        return reply

    def _choice(self, name: str, value: str) -> str:
        choices = self.choices[name]
        if value in choices:
            return value
        matches = [choice for choice in choices if position_key(choice) == position_key(value)]
        if len(matches) != 1:
            raise InvalidReplyError(f"`{name}` must be one of {list(choices)}")
        return matches[0]


@cache
def _properties(reply: type[ModelReply]) -> dict[str, dict[str, Any]]:
    return {
        name: {key: value for key, value in spec.items() if key not in ("title", "default")}
        for name, spec in reply.model_json_schema()["properties"].items()
    }
