"""When a server refuses part of a request: sends it again without, and remembers what helped."""

import logging
import re
from dataclasses import dataclass, field, replace
from functools import cache

from moot.models import schemas
from moot.models.building import CONSTRAINTS, WantedRequest
from moot.models.failures import Failure
from moot.models.providers import Client

FEWEST_OUTPUT_TOKENS = 256
_JSON = (
    r"schema|(response|output).?format|(\.|for |invalid )format|json[ _]?(mode|object)|grammar"
    r"|structured output|too many states|guided|mime.?type|tool.?(choice|use|call)|support tools"
)
_CAP = r"max.?(output|completion|new)?.?tokens"
_NUMBER = re.compile(r"(?<![-\w.])\d{3,7}(?![-\w]|\.\d)")


@dataclass(frozen=True)
class Step:
    name: str
    outcome: str
    named_by: str
    """A pattern for the errors that point to it."""
    is_tried_unnamed: bool = True


# The least missed comes first. A step that would leave the request as it is, is passed over.
STEPS = (
    Step("cache", "without caching", r"cache"),
    Step("stream_options", "without asking for token counts", r"stream_options|include_usage"),
    Step("temperature", "without a temperature", r"temperature"),
    Step("constraints", "with a plainer schema", _JSON),
    Step(
        "reasoning_effort", "without `reasoning_effort`", r"reasoning[_.]|'reasoning'|effort|think"
    ),
    Step("schema", "with the schema in the prompt", _JSON),
    Step("json_mode", "for JSON by the prompt alone", _JSON),
    Step("cap_name", "with the cap's other name", _CAP, False),
    Step("stream", "without streaming", r"\bstream(ing)?\b", False),
    Step("system", "with no system message", r"\bsystem\b|developer instruction|alternate", False),
)


@dataclass
class StepDown:
    """One call's steps. They are remembered only once a request has gone through."""

    client: Client
    output_ceiling: int | None = None
    _taken: list[str] = field(default_factory=list)
    _helped: list[str] = field(default_factory=list)
    _last_error: str | None = None

    @property
    def refused(self) -> frozenset[str]:
        known = {"temperature"} if self.client.profile.get("temperature") is False else set()
        learned, provider = self.client.learned, self.client.endpoint.provider
        return provider.refuses.union(known, learned.refused, self._taken)

    def after(self, failure: Failure, wanted: WantedRequest, sent: frozenset[str]) -> str | None:
        """How the next request will differ, or None. `sent` is what was `refused` for this one."""
        # Ollama and llama-server answer 500 to a schema that they can't compile.
        is_own_fault = failure.kind == "server_error" and not self.client.endpoint.is_hosted
        if not (
            self.client.endpoint.provider.steps_down and (failure.kind == "refusal" or is_own_fault)
        ):
            return None
        if self._last_error not in (None, failure.said):
            self._helped += self._taken[-1:]
        self._last_error = failure.said
        if ceiling := _stated_ceiling(failure.said, wanted.max_output_tokens):
            self.output_ceiling = ceiling
            return f"for at most {ceiling:,} tokens"
        built = wanted.build(sent)
        steps = [_narrowed(step, wanted) for step in STEPS]
        steps = [step for step in steps if wanted.build(sent | {step.name}) != built]
        named = [it for it in steps if re.search(it.named_by, failure.said, re.IGNORECASE)]
        # "Thinking mode does not support this tool_choice" is no fault of the thinking.
        named.sort(key=lambda it: it.name.startswith("reasoning_effort"))
        may_guess = failure.kind == "refusal" and failure.status
        for step in named or [it for it in steps if it.is_tried_unnamed and may_guess]:
            self._taken.append(step.name)
            return step.outcome
        return None

    def succeeded(self, effort: str | None) -> None:
        learned, helped = self.client.learned, {*self._helped, *self._taken[-1:]}
        if "json_mode" in helped and "schema" in self._taken:
            helped.add("schema")
        learned.note_refused(helped)
        if self.output_ceiling and self.output_ceiling != learned.get("output_ceiling"):
            learned.note("output_ceiling", self.output_ceiling)
        if effort and self.refused & {"reasoning_effort", f"reasoning_effort {effort}"}:
            _mention_unused_effort(self.client.name, effort)


def _narrowed(step: Step, wanted: WantedRequest) -> Step:
    """A refusal of one schema or one level of effort says nothing of the others."""
    if step.name == "constraints":
        found = sorted(set(schemas.constraints(wanted.form.schema)))
        return replace(step, name=CONSTRAINTS + " ".join(found))
    if step.name == "reasoning_effort":
        return replace(step, name=f"reasoning_effort {wanted.member.reasoning_effort}")
    return step


def _stated_ceiling(said: str, cap: int | None) -> int | None:
    if not (cap and re.search(_CAP, said, re.IGNORECASE)):
        return None
    numbers = (int(it) - ("exclusive" in said) for it in _NUMBER.findall(said.replace(",", "")))
    asked = cap - ("exclusive" in said)
    return max((it for it in numbers if FEWEST_OUTPUT_TOKENS * 2 <= it < asked), default=None)


@cache
def _mention_unused_effort(model: str, effort: str) -> None:
    logging.getLogger("moot").warning(
        "%s doesn't take `reasoning_effort` %r, so it is asked without.", model, effort
    )
