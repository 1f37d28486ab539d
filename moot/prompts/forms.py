"""A reply type narrowed for one call: the schema that asks for it, and the check of what comes."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from moot.panel.definition import explain
from moot.prompts.typed import AnswerType
from moot.protocol.equality import fold, same_answer
from moot.protocol.replies import Conclusion, ModelReply
from moot.protocol.wording import words

FEWEST_ECHOED_WORDS = 6
_LABELLED = re.compile(r"(?i:\**(proposal\s+)?(x+\d+)\**\s*(?:[:.)–—-]\s*|$))?(?i:position:\s*)?")
# What may part an echo from the rest. A minus or a point that belongs to a number is not in it.
_GAP = re.compile(r"""[.,:;?!"”*]*\s+(?:[-–—]\s+)?|[。，：；？！]+""")

Schema = dict[str, Any]


class InvalidReplyError(ValueError):
    """A reply that doesn't fill its form. The message is fit to show to the model."""


@dataclass(frozen=True)
class Form:
    reply: type[ModelReply]
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The only values that a field, or each of its items, may take."""
    without: frozenset[str] = frozenset()
    answer_words: int | None = None
    required_text: Sequence[str] = ()
    """What a gate will look for in `main_response`."""
    kept_text: Sequence[str] = ()
    """The part of that which a reply is refused for losing."""
    labels: Sequence[str] = ()
    question: str = ""
    """Neither this nor one of `labels` may pass for a position."""
    answer_type: AnswerType | None = None
    """What `position` must be, in place of a line of text."""
    asks_quotes: bool = False
    """Whether `findings`, each with a quote, are asked for in place of `key_insights`."""
    asks_blocking: bool = False
    tools: Sequence[str] = ()
    """Those that `calls` may name."""

    @property
    def text_field(self) -> str:
        """The field that people watch being written."""
        return next(iter(self.reply.model_fields))

    @cached_property
    def schema(self) -> Schema:
        fields = _properties(self.reply).items()
        unasked = {*self.without, "key_insights" if self._has_findings else "findings"}
        kept = {name: self._narrowed(name, it) for name, it in fields if name not in unasked}
        about = {"title": self.reply.__name__, "description": "A panel member's reply."}
        return about | _object(kept)

    @property
    def _has_findings(self) -> bool:
        return self.asks_quotes and "key_insights" not in self.without

    def _narrowed(self, name: str, spec: Schema) -> Schema:
        if name == "position" and self.answer_type:
            return self.answer_type.spec
        choices = list(self.choices.get(name, ()))
        text: Schema = {"type": "string", **({"enum": choices} if choices else {})}
        if name == "action":
            return {"description": spec["description"], **text}
        if name == "findings":
            fields = dict(spec["items"]["properties"])
            rule = fields.pop("blocking")["description"]
            if self.asks_blocking:
                fields["blocking"] = {"type": "boolean"}
                spec = spec | {"description": f"{spec['description']}. {rule}"}
            return spec | {"items": _object(fields)}
        if name == "calls" and self.tools:
            tool = {"type": "string", "enum": list(self.tools)}
            return spec | {"items": _object(spec["items"]["properties"] | {"tool": tool})}
        if not choices:
            return spec
        if "anyOf" in spec:
            return spec | {"anyOf": [text, {"type": "null"}]}
        if "items" not in spec:
            return spec | text
        count = {"minItems": len(choices), "maxItems": len(choices)} if name == "ranking" else {}
        return spec | count | {"items": self._narrowed(name, spec["items"])}

    def parse(self, text: str) -> dict[str, Any]:
        """The reply's fields. Whatever surrounds the object, such as a code fence, is ignored."""
        body = text[max(text.find("{"), 0) : text.rfind("}") + 1] or text
        body, value = _split_off_position(body) if self.answer_type else (body, None)
        try:
            reply = self.reply.model_validate_json(body).model_dump(exclude=set(self.without))
        except ValidationError as error:
            raise InvalidReplyError(explain(error)) from None
        if not self._has_findings:
            reply.pop("findings", None)
        if reply.get("cannot_decide"):  # Then it holds no position, by adoption or otherwise.
            reply |= {"position": ""} | ({"adopt": None} if "adopt" in reply else {})
        elif self.answer_type:
            try:
                reply["position"] = self.answer_type.position(value)
            except ValueError as fault:
                raise InvalidReplyError(f"`position` is not of the answer type: {fault}.") from None
        elif issubclass(self.reply, Conclusion):
            self._check_position(reply)
        if "title" in reply:
            reply["title"] = _without_echo(reply["title"], self.question)
        # An action outside the list is a matter for the role guard, not a malformed reply.
        for name in self.choices.keys() - {"action"}:
            reply[name] = self._chosen(name, reply[name])
        if empty := [it for it in ("action", "ranking") if it in reply and not reply[it]]:
            raise InvalidReplyError(f"`{empty[0]}` is required.")
        if lost := [it for it in self.kept_text if it not in reply["main_response"]]:
            raise InvalidReplyError(f"`main_response` must contain the exact text {lost[0]}")
        return reply

    def _check_position(self, reply: dict[str, Any]) -> None:
        if "position" not in self.choices and (start := _LABELLED.match(reply["position"])):
            label = (start[2] or "").upper()
            if start[1] or not label or label in self.labels:
                reply["position"] = reply["position"][start.end() :]
                if label in self.choices.get("adopt", ()):
                    reply["adopt"] = reply["adopt"] or label
            reply["position"] = _without_echo(reply["position"], self.question)
        if not (reply.get("adopt") or (reply["position"] and reply["main_response"])):
            raise InvalidReplyError(
                "`main_response` must hold your answer, and `position` your own conclusion, "
                "not the question or a label."
            )

    def _chosen(self, name: str, value: Any) -> Any:
        if isinstance(value, list):
            items = [self._chosen(name, item) for item in value]
            return [it for index, it in enumerate(items) if it and it not in items[:index]]
        choices = self.choices[name]
        if not value and name in ("adopt", "position"):
            return value
        for is_same in (
            str.__eq__,
            same_answer,
            lambda it, said: f"proposal {fold(it)}" == fold(said),
        ):
            if len(matches := [it for it in choices if is_same(it, value)]) == 1:
                return matches[0]
        raise InvalidReplyError(f"`{name}` must be one of {list(choices)}")


def _split_off_position(body: str) -> tuple[str, Any]:
    """A reply with an empty `position`, and the value that stood there."""
    try:
        fields = from_json(body)
        return json.dumps(fields | {"position": ""}), fields.get("position")
    except (ValueError, TypeError):
        return body, None  # The reply's own check names the fault.


def _without_echo(text: str, question: str) -> str:
    """Nothing, if it is only the start of the question, and the rest, if it starts with it all."""
    said, asked = words(text), words(question)
    if said == asked[: len(said)] and len(said) >= min(FEWEST_ECHOED_WORDS, len(asked)):
        return ""
    # After a short question, such as "Tabs or spaces?", the same words may well be an answer.
    if len(asked) < FEWEST_ECHOED_WORDS or said[: len(asked)] != asked:
        return text
    for gap in _GAP.finditer(text):
        if words(text[: gap.start()]) == asked:
            return text[gap.end() :]
    return text


def _object(properties: Mapping[str, Schema]) -> Schema:
    """Strict modes want every field required, and no other allowed."""
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


@cache
def _properties(reply: type[ModelReply]) -> dict[str, Schema]:
    """With no references, which some servers refuse."""
    schema = reply.model_json_schema()

    def plain(spec: Schema) -> Schema:
        if "$ref" in spec:
            nested = schema["$defs"][spec["$ref"].rpartition("/")[2]]["properties"]
            return _object({name: plain(it) for name, it in nested.items()})
        kept = {key: value for key, value in spec.items() if key not in ("title", "default")}
        return kept | ({"items": plain(spec["items"])} if "items" in spec else {})

    return {name: plain(spec) for name, spec in schema["properties"].items()}
