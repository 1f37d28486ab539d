"""Holds a reply to a schema and its word limits."""

import numpy as np
from llguidance import LLMatcher
from numpy.typing import NDArray

from moot.errors import InputError, MootError
from moot.models.local.echoes import Echoes
from moot.models.local.request import LocalRequest
from moot.models.local.rules import Rules
from moot.models.local.scanner import Scanner
from moot.models.local.writer import Logits, Vocabulary, Writer

NUDGE = 4
PENALTY = 10
UNWANTED = 30


class JsonWriter(Writer):
    """The model reads its reply with the usual space after commas and colons, and with real line
    breaks if it writes them. The caller gets compact, escaped JSON.

    With `follow_up`, the tokens of a further turn, the first field is written as an ordinary chat
    reply, and the others in answer to that turn. Inside JSON, small models stop reasoning.
    """

    def __init__(
        self, vocabulary: Vocabulary, request: LocalRequest, space: int, follow_up: list[int] | None
    ) -> None:
        super().__init__(vocabulary, request, space)
        rules = Rules(request.schema or {}, request.words)
        grammar = LLMatcher.grammar_from_json_schema(
            rules.schema,
            overrides={"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "},
        )
        self._matcher = LLMatcher(vocabulary.guide, grammar, log_level=0)
        if self._matcher.is_error():
            raise InputError(f"A local model can't follow this schema: {self._fault()}")
        self._place = Scanner(rules)
        avoided = request.avoid.items()
        self._echoes = {key: Echoes(it.get("echo_of", "")) for key, it in avoided}
        self._unwanted = {
            key: [token for word in it.get("words", ()) for token in vocabulary.spelling(word)]
            for key, it in avoided
        }
        self._scores: dict[tuple[str, bytes | None], Logits] = {}
        self._follow_up = follow_up
        if follow_up:
            self._pass_over(rules.opening())
        self._add_forced()

    def write(self, logits: Logits) -> None:
        """A ranking is read off the prediction for its first place.

        Asked place by place, a small model takes a pass for each, and lists the rest as shown.
        """
        if self._place.in_ranking:
            self._scores[self._place.key, self._place.text] = logits.copy()
        self._write(logits)
        while not self.finish and self._place.in_ranking:
            if (known := self._scores.get((self._place.key, self._place.text))) is None:
                break
            self._write(known.copy())

    def _write(self, logits: Logits) -> None:
        vocabulary, place = self.vocabulary, self._place
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)[: len(logits)] > 0
        spellings: dict[int, list[int]] = {}
        closers = vocabulary.closers
        if self._follow_up:
            spellings, closers = vocabulary.chat_spellings, vocabulary.enders
        elif place.in_prose and not place.escaping:
            spellings = vocabulary.breaks
        allowed[list(spellings)] = True
        self._steer(logits, allowed)
        logits = np.where(allowed, logits, -np.inf)

        def spelled(token: int) -> tuple[list[int], bytes]:
            if token in spellings:
                return spellings[token], vocabulary.guide.decode_bytes(spellings[token])
            return [token], vocabulary.pieces[token]

        def fits(token: int) -> bool:
            parts = spellings.get(token)
            return parts is None or self._matcher.validate_tokens(parts) == len(parts)

        def keeps_rules(token: int) -> bool:
            return fits(token) and place.after(spelled(token)[1]).allowed

        token = self._draw(logits, keeps_rules)
        if token is None:  # The schema outranks the softer rules.
            token = self._draw(logits, fits)
        if token is None:
            raise MootError(f"The local model could not go on with its reply: {self._fault()}")
        if place.should_close(vocabulary.pieces[token]):
            closer = self._draw(np.where(closers, logits, -np.inf), keeps_rules)
            token = token if closer is None else closer
        if self._follow_up and closers[token]:
            self._turn_to_json(self._follow_up)
        else:
            self._accept(token, *spelled(token))
        self._add_forced()

    def _steer(self, logits: Logits, allowed: NDArray[np.bool_]) -> None:
        vocabulary, place = self.vocabulary, self._place
        if not place.text:  # Small models start by copying a tag, a fence or the whole form.
            logits[vocabulary.markup] -= PENALTY
        if place.text is None:  # Wanting a number or a new line, they would pick the oddest quote.
            logits[vocabulary.past_quote] -= PENALTY
        if place.in_prose:
            self._discourage_repeats(logits)
            self._discourage_avoided(logits)
            self._encourage_an_end(logits)
        if place.in_prose and not self._follow_up:
            # A model that has said its piece may try to end the whole reply. End the string.
            wish = logits[[vocabulary.quote, *vocabulary.ends]]
            logits[vocabulary.quote] = np.logaddexp.reduce(wish)
        elif place.in_nullable and not place.text:
            # A model that wants none of the labels must not be pushed into one.
            null, labels = vocabulary.null, place.rules.labels[place.key]
            if not any(label.startswith(vocabulary.pieces[null]) for label in labels):
                logits[null] = np.logaddexp.reduce(logits[~allowed], initial=logits[null])

    def _encourage_an_end(self, logits: Logits) -> None:
        vocabulary, overrun = self.vocabulary, self._place.overrun
        if overrun and f"{self._place.key}.line" in self._place.rules.words:
            # Pushed any harder, a sentence would end in the middle of a phrase.
            logits[vocabulary.stops] += NUDGE + overrun / 8
        elif overrun:  # Where a clause would end, a long note can.
            period, comma = vocabulary.period, vocabulary.comma
            logits[period] = np.logaddexp(logits[period], logits[comma])
            logits[comma] -= PENALTY
            logits[vocabulary.stops] += overrun

    def _discourage_avoided(self, logits: Logits) -> None:
        if (key := self._place.key) not in self._echoes:
            return
        logits[self._unwanted[key]] -= UNWANTED
        written = (self._place.text or b"").decode(errors="replace").replace("\\n", " ")
        for word, cost in self._echoes[key].costs(written).items():
            logits[self.vocabulary.starting(word)] -= cost

    def _turn_to_json(self, follow_up: list[int]) -> None:
        self._follow_up = None
        self._pass_over('"}' if len(self._place.rules.names) == 1 else '",')
        for token in [*follow_up, *self.vocabulary.guide.tokenize_str("{")]:
            if not self.finish:
                self.reminders += 1
                self._add(token, b"")

    def _pass_over(self, text: str) -> None:
        """Add to the reply what the model is not shown."""
        self._unsent += self._advance(self.vocabulary.guide.tokenize_str(text), text.encode())

    def _add_forced(self) -> None:
        while not self.finish and (forced := self._matcher.compute_ff_tokens() or self._quote()):
            for token in forced:
                if not self.finish:
                    self._accept(token, [token], self.vocabulary.pieces[token])

    def _quote(self) -> list[int]:
        """The matcher holds back an opening quote, which a model might merge with what follows."""
        is_due = self._place.text is None and self._matcher.compute_ff_bytes() == b' "'
        return self.vocabulary.guide.tokenize_str(' "') if is_due else []

    def _accept(self, token: int, spelling: list[int], data: bytes) -> None:
        written = self._advance(spelling, data)
        self.reminders += self._place.in_key and b" (" in (self._place.text or b"")
        if self._place.at_key:
            self._passage.clear()
        else:
            self._passage.append(token)
        self._add(token, written)

    def _advance(self, spelling: list[int], data: bytes) -> bytes:
        if not self._matcher.consume_tokens(spelling):
            raise MootError(f"The local model left its schema: {self._fault()}")
        self._place = self._place.after(data)
        if self._matcher.is_stopped():
            self.finish = "stop"
        return self._place.written

    def _fault(self) -> str:
        return self._matcher.get_error().partition("\n")[0] or "its predictions are not numbers"
