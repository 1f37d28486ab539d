"""A run as an assistant's message: the debate as its reasoning, then the answer."""

import json
import time
from dataclasses import dataclass, field
from typing import Any

from moot.protocol.transcript import from_wire
from moot.record import cost, how, sections, trust
from moot.record.inert import as_line
from moot.record.progress import gist, headline
from moot.result import Result, Usage
from moot.text import one_line

REASONING_LINE_CHARACTERS = 1500
# A chat shows what qualifies the answer. These are in the run's record.
_DETAILS = {
    *("Agreed", "Insights", "Alternatives rejected", "Would change if", "Open questions"),
    *("Next steps", "Tally", "Stages", "Not awaited", "Follows"),
}
_WRITTEN_AGAIN = "\n\n---\n\n_That draft was replaced. The answer is:_\n\n"

Delta = dict[str, str]


def content_of(result: Result) -> str:
    signature = f"_{cost(result)}; moot run `{result.run_id}`_"
    if result.status not in ("decided", "undecided"):
        return f"{result.as_text()}\n\n{signature}"
    position = f"**{as_line(result.position)}**:" if result.position and not result.stages else ""
    notes = [
        "\n- ".join([f"{title}:", *map(as_line, lines)])
        for title, lines in sections(result).items()
        if title not in _DETAILS
    ]
    verdict = f"{position} {how(result)} {trust(result)}".strip()
    answer = result.answer or "The panel could not decide."
    return "\n\n".join([answer, "---", verdict, *notes, signature])


def usage_of(usage: Usage) -> dict[str, Any]:
    tokens = {"prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens}
    return tokens | {"total_tokens": usage.tokens, "cost": usage.cost}


def finish_reason(result: Result) -> str:
    return "content_filter" if result.blocked else "stop"


@dataclass
class Narrator:
    """Turns events into deltas. What has been sent can't be taken back."""

    is_typed: bool = False
    """The client will parse the content, so it is the value alone."""
    _is_settled: bool = False
    _written: str = ""
    _sent: str = ""

    def delta(self, event: Any) -> Delta:
        if event["type"] == "text":
            is_answer = self._is_settled and event["phase"] == "write_up" and not self.is_typed
            return self._more(event["offset"], event["text"]) if is_answer else {}
        self._is_settled |= event["type"] == "position" and "stage" not in event
        # Reasoning that came after the answer's start would open a second fold.
        line = "" if self._sent else _line(event)
        return {"reasoning_content": line} if line else {}

    def rest(self, result: Result) -> Delta:
        if self.is_typed and result.status == "decided":
            return {"content": json.dumps(result.value, ensure_ascii=False)}
        content = content_of(result)
        if self.is_typed:
            return {"refusal": content}
        if content.startswith(self._sent):
            return {"content": content[len(self._sent) :]}
        # A code fence that the abandoned text left open would swallow the answer.
        return {"content": "\n```" * (self._sent.count("```") % 2) + _WRITTEN_AGAIN + content}

    def _more(self, offset: int, text: str) -> Delta:
        self._written = self._written[:offset] + text
        whole, sent = self._written.strip(), self._sent
        if len(whole) <= len(sent) or not whole.startswith(sent):
            return {}
        self._sent = whole
        return {"content": whole[len(sent) :]}


def _line(event: Any) -> str:
    if event["type"] == "message":
        said = gist(entry := from_wire(event["message"]))
        return said and f"- {as_line(one_line(entry.sender + said, REASONING_LINE_CHARACTERS))}\n"
    return (said := headline(event)) and f"\n**{as_line(said)}**\n\n"


@dataclass(frozen=True)
class Completion:
    """OpenAI's envelopes around one reply."""

    id: str
    model: str
    created: int = field(default_factory=lambda: int(time.time()))

    def whole(self, message: Delta, finish: str, usage: Usage) -> dict[str, Any]:
        choice = {
            "message": {"role": "assistant", "content": None, **message},
            "finish_reason": finish,
        }
        return self._envelope("chat.completion", [choice]) | {"usage": usage_of(usage)}

    def chunk(self, delta: Delta, finish: str | None = None) -> dict[str, Any]:
        return self._envelope("chat.completion.chunk", [{"delta": delta, "finish_reason": finish}])

    def usage_chunk(self, usage: Usage) -> dict[str, Any]:
        return self._envelope("chat.completion.chunk", []) | {"usage": usage_of(usage)}

    def _envelope(self, kind: str, choices: list[dict[str, Any]]) -> dict[str, Any]:
        about = {"id": f"chatcmpl-{self.id}", "created": self.created, "model": self.model}
        return about | {"object": kind, "choices": [{"index": 0, **it} for it in choices]}
