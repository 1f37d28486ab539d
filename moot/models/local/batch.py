"""Continuous batching: each step reads some prompts and adds to every reply under way."""

from collections import deque
from dataclasses import dataclass, field

from torch import Tensor

from moot.models.local.checkpoint import Checkpoint
from moot.models.local.guesses import Guesser
from moot.models.local.json_writer import JsonWriter
from moot.models.local.memory import Context
from moot.models.local.request import Finished, LocalRequest
from moot.models.local.runners import StepInput, choose_runner
from moot.models.local.weights import Weights
from moot.models.local.writer import Vocabulary, Writer

MOST_ROWS = 32
STEP_TOKENS = 256
STEP_SCORES = 1 << 20  # Tokens in a step times the length of their context, to bound memory.
# To guess the room that a reply needs. If replies outgrow memory, the newest starts over.
USUAL_WORDS = 150
TOKENS_A_WORD = 2  # With the keys and their descriptions.


@dataclass(eq=False)
class BatchRow:
    request: LocalRequest
    prompt: list[int]
    writer: Writer
    cached: int | None = None
    guesser: Guesser = field(default_factory=Guesser)

    @property
    def tokens(self) -> list[int]:
        return self.prompt + self.writer.tokens

    @property
    def still_to_write(self) -> int:
        fields, limits = (self.request.schema or {}).get("properties", ()), self.request.words
        words = sum(limits[field][1] for field in fields if field in limits) or USUAL_WORDS
        return min(max(words * TOKENS_A_WORD - len(self.writer.tokens), 32), self.writer.room)


class Batch:
    def __init__(self, checkpoint: Checkpoint, weights: Weights) -> None:
        self.checkpoint = checkpoint
        self.weights = weights
        self.run, self.memory = choose_runner(weights)
        ends = weights.model.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), checkpoint.tokenizer.eos_token_id]
        size = weights.model.config.get_text_config().vocab_size
        ends = [end for end in dict.fromkeys(ends) if end is not None and end < size]
        self.vocabulary = Vocabulary(checkpoint.tokenizer, size, ends)
        self.waiting: deque[BatchRow] = deque()
        self.active: dict[BatchRow, Context] = {}

    @property
    def busy(self) -> bool:
        return bool(self.waiting or self.active)

    def add(self, request: LocalRequest) -> None:
        try:
            prompt = self.checkpoint.prompt(request.messages)
            row = BatchRow(request, prompt, self._writer(request, len(prompt)))
        except Exception as error:
            request.send(error)
            return
        if not self._report(row):
            self.waiting.append(row)

    def _writer(self, request: LocalRequest, prompt_size: int) -> Writer:
        space = self.checkpoint.context_window - prompt_size
        if request.schema is None:
            return Writer(self.vocabulary, request, space)
        follow_up = self.checkpoint.next_turn(request.follow_up) if request.follow_up else None
        return JsonWriter(self.vocabulary, request, space, follow_up)

    def step(self) -> None:
        self.waiting = deque(row for row in self.waiting if not row.request.cancelled)
        for row in [row for row in self.active if row.request.cancelled]:
            self._release(row)
        while len(self.active) > 1 and self.memory.in_use() > self.memory.limit:
            newest = next(reversed(self.active))
            self._release(newest)
            self.waiting.appendleft(newest)
        try:
            feeds = self._plan()
            self.memory.trim()
            predictions = self.run(list(feeds.values())) if feeds else []
        except Exception as error:
            # Blocks may be half written, so nothing in memory can be trusted.
            for row in list(self.active):
                self._fail(row, error)
            self.memory.clear()
            return
        for row, logits in zip(feeds, predictions, strict=True):
            try:
                self._write(row, logits)
            except Exception as error:
                self._fail(row, error)
                continue
            if self._report(row):
                self._release(row)

    def _plan(self) -> dict[BatchRow, StepInput]:
        """Replies under way always go on. What is left of the step goes to prompts, in order."""
        feeds: dict[BatchRow, StepInput] = {}
        longest = max((len(context.tokens) for context in self.active.values()), default=1)
        room = min(STEP_TOKENS, STEP_SCORES // longest)
        rows = deque(self.active)
        while row := (rows.popleft() if rows else self._admit() if room > 0 else None):
            context = self.active[row]
            unread = row.tokens[len(context.tokens) :]
            new = unread[: max(room, 16)] if self.memory.shares else unread
            writes = len(new) == len(unread)
            cheap = self.weights.cheap_tokens if writes and self.memory.shares else 0
            spare = cheap // len(self.active)
            guess = (
                row.guesser.guess(row.tokens)[: min(spare, row.writer.room - 1)] if spare else []
            )
            context.extend(new + guess)
            context.settled = min(len(context.tokens), len(row.prompt))
            feeds[row] = StepInput(context, len(new) + len(guess), wanted=writes + len(guess))
            room -= feeds[row].new
        return feeds

    def _write(self, row: BatchRow, logits: Tensor) -> None:
        """Write on for as long as the reply bears out what was guessed, and drop the rest."""
        if not len(logits):
            return
        context = self.active[row]
        first = read = len(row.tokens)
        while not row.writer.finish:
            row.writer.write(logits[read - first].numpy())
            tokens = row.tokens
            if tokens[read:] != context.tokens[read : len(tokens)]:
                break
            read = len(tokens)
        context.truncate(read)

    def _admit(self) -> BatchRow | None:
        if not self.waiting or len(self.active) >= MOST_ROWS:
            return None
        row = self.waiting[0]
        tokens = row.tokens
        needed = len(tokens) - self.memory.shared_with_live(tokens) + row.still_to_write
        promised = sum(other.still_to_write for other in self.active)
        if self.active and self.memory.in_use() + promised + needed > self.memory.limit:
            return None
        self.active[self.waiting.popleft()] = context = self.memory.open(tokens)
        if row.cached is None:
            row.cached = len(context.tokens)
        return row

    def _report(self, row: BatchRow) -> bool:
        """Pass on what is new, and say whether the reply is complete."""
        writer = row.writer
        if text := writer.take_text():
            row.request.send(text)
        if writer.finish:
            read = len(row.prompt) + writer.reminders
            written = len(writer.tokens) - writer.reminders
            row.request.send(Finished(writer.finish, read, row.cached or 0, written))
        return writer.finish is not None

    def _fail(self, row: BatchRow, error: Exception) -> None:
        row.request.send(error)
        self._release(row)

    def _release(self, row: BatchRow) -> None:
        context = self.active.pop(row)
        self.run.forget(context)
        self.memory.close(context, keep=len(row.prompt))
