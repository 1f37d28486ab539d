"""The one path to a model: a form, one repair, one retry layer, a deadline and usage counts."""

import asyncio
import json
import time
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig

from moot.errors import BudgetError, CallError, PromptTooLongError, UnusableReplyError
from moot.models import sizes
from moot.models.building import WantedRequest
from moot.models.deadline import Deadline, SilenceError
from moot.models.failures import Failure, Kind, block_reason, diagnose, key_source
from moot.models.hedge import latencies
from moot.models.json_text import after_thinking, object_in
from moot.models.meter import Meter
from moot.models.prices import price_of
from moot.models.prompt_cache import cached_prefix
from moot.models.providers import Client, estimate_tokens
from moot.models.request import Listener, OnText, Response, request
from moot.models.retries import MOST_WAITING_SECONDS, Retries
from moot.models.step_down import StepDown
from moot.models.throttle import Throttle, throttle_for
from moot.panel import Limits, Member
from moot.prompts.forms import Form, InvalidReplyError
from moot.result import Usage
from moot.text import redact

_MORE_MONEY = " Raise --max-cost."
LONG_PROMPT_CHARACTERS = 32_000  # Longer ones are timed apart, by each doubling of their size.
MOST_OVERFLOWS = 12
# A connection that breaks sooner never got as far as the model.
UNBILLED_SECONDS = 2


@dataclass
class Allowance:
    """The requests that a phase may send beyond each member's first."""

    spare: float = float("inf")

    def take(self) -> bool:
        if self.spare < 1:
            return False
        self.spare -= 1
        return True


@dataclass
class Call:
    """One member's reply in one phase, and all that it took to get it."""

    client: Client
    member: Member
    phase: str
    form: Form
    limits: Limits = field(default_factory=Limits)
    allowance: Allowance = field(default_factory=Allowance)
    config: RunnableConfig = field(default_factory=RunnableConfig)
    on_text: OnText | None = None
    _: KW_ONLY
    max_cost: float = float("inf")
    """In US dollars, for all of this call's requests together."""
    on_wait: Callable[[str, float], None] | None = None
    """Takes the reason for a wait or retry, and its seconds."""
    on_usage: Callable[[Usage], None] | None = None
    """Called just before each request is sent, with that request counted."""
    shared_prefix: int = 0
    """How many characters at the start of the last message are the same throughout the run."""
    most_waiting: float = MOST_WAITING_SECONDS
    served_by: str | None = None
    searches: bool = False
    """Whether the provider is to search the web. The reply is then plain text."""

    def __post_init__(self) -> None:
        self._meter = Meter(self.client.name, price_of(self.member))
        self._steps = StepDown(self.client)
        self._overflows, self._is_repair, self._cap_fix = 0, False, ""
        self._ignores_schema = False

    @property
    def usage(self) -> Usage:
        return self._meter.usage

    async def reply(self, messages: list[BaseMessage]) -> dict[str, Any]:
        """The fields of a valid reply, or `CallError` with the real reason there is none."""
        try:
            return self._read(await self._with_retries(messages))
        except InvalidReplyError as fault:
            if not self.allowance.take():
                raise UnusableReplyError(
                    f"Invalid reply, and no budget to repair it: {fault}{self._cap_fix}"
                ) from None
            note = f"Your last reply was not accepted: {fault} Send the whole reply again."
        self._is_repair = True
        try:
            return self._read(await self._with_retries(with_note(messages, note)))
        except InvalidReplyError as fault:
            reason = f"Invalid reply, also after a repair: {fault}{self._cap_fix}"
            raise UnusableReplyError(reason) from None

    def _read(self, response: Response) -> dict[str, Any]:
        if blocked := block_reason(response.raw):
            raise CallError(blocked)
        if response.was_cut_off:
            if self.limits.stop_at_max_cost and self._cap_fix == _MORE_MONEY:
                raise BudgetError(f"The reply was cut off.{_MORE_MONEY}")
            raise InvalidReplyError("it was cut off at the token limit, so it must be shorter.")
        self._cap_fix, text = "", after_thinking(response.text).strip()
        # Some servers take all that follows a schema for reasoning.
        found = object_in(response.text if text else response.reasoning, self.form.text_field)
        if not (found or text):
            raise InvalidReplyError("it was empty.")
        self._ignores_schema = not found and self.client.endpoint.url is not None
        return self.form.parse(found or text)

    async def _with_retries(self, messages: list[BaseMessage]) -> Response:
        retries, timeout = Retries(self.client, self.most_waiting), self.limits.call_timeout
        is_watched, failure = self.on_text is not None, None
        self._wanted = WantedRequest(
            self.client,
            self.member,
            self.form,
            messages,
            timeout,
            is_watched,
            searches=self.searches,
        )
        while True:
            sent_at, window = time.monotonic(), self.client.window_for(self.member)
            try:
                async with self._throttle.slot():
                    sent_at, self._refused = time.monotonic(), self._steps.refused
                    response = await self._within_deadline()
                self._steps.succeeded(self.member.reasoning_effort)
                return response
            except BudgetError as error:
                if failure and failure.lasting:  # It was the lost requests that took the money.
                    raise CallError(f"{failure.reason} {error}", lasting=True) from None
                raise
            except Exception as error:
                failure = self._diagnose(error)
            finally:
                self._meter.seconds += time.monotonic() - sent_at
            if failure.kind == "malformed":
                raise InvalidReplyError("it was not a JSON object of the form that was asked for.")
            if failure.kind == "overflow":
                raise self._overflowed(failure, window)
            change = self._steps.after(failure, self._wanted, self._refused)
            wait = 0 if change else retries.wait_after(failure)
            if wait is None or not self.allowance.take():
                raise CallError(failure.reason, lasting=failure.lasting or retries.was_patient)
            self._report(replace(failure, fix=f"Asking again {change}." if change else ""), wait)
            await asyncio.sleep(wait)

    def _overflowed(self, failure: Failure, window: int) -> CallError:
        self._overflows += 1
        stated, tokens = failure.stated_window, self._wanted.prompt_tokens
        can_shrink = sizes.learn_window(self.client, self.member, stated, window, tokens)
        if not (can_shrink and self._overflows < MOST_OVERFLOWS and self.allowance.take()):
            return CallError(failure.reason)
        fix = f"Asking again within {self.client.window_for(self.member):,} tokens."
        self._report(replace(failure, fix=fix), 0)
        return PromptTooLongError(failure.reason)

    def _report(self, failure: Failure, seconds: float) -> None:
        if self.on_wait:
            self.on_wait(failure.reason, seconds)

    def _diagnose(self, error: Exception) -> Failure:
        if isinstance(error, TimeoutError):
            said = f"No reply within {self.limits.call_timeout:g} s."
            # A model that keeps its own time has also decided whether to try again.
            kind: Kind = "timeout" if isinstance(error, SilenceError) else "other"
            return Failure(kind, said, "Raise `call_timeout`.", lasting=True)
        client, member, endpoint = self.client, self.member, self.client.endpoint
        key = key_source(client.provider, member.api_key_env, member.base_url)
        failure = diagnose(error, key, client.secrets(), self._wanted.prompt_tokens)
        advice = endpoint.provider.advice(endpoint, failure)
        return replace(failure, fix=redact(advice)) if advice else failure

    @property
    def _throttle(self) -> Throttle:
        host = self.client.name if self.client.provider == "a2a" else self.client.provider
        return throttle_for(self.member.base_url or host)

    async def _within_deadline(self) -> Response:
        endpoint = self.client.endpoint
        deadline = Deadline(self.limits.call_timeout, None if endpoint.is_hosted else endpoint.url)
        if endpoint.provider.keeps_its_own_time:
            return await self._send(deadline)
        async with deadline.running():
            # On a server of one's own, a copy would only compete with the original.
            if not (self.limits.hedge and endpoint.is_hosted) or self.member.base_url:
                return await self._send(deadline)
            size = (len(self._wanted.messages[-1].text) // LONG_PROMPT_CHARACTERS).bit_length()
            return await latencies[f"{self.client.provider}:{endpoint.model_id}"].race(
                f"{self.phase}:{size}:{self.member.reasoning_effort or ''}".rstrip(":"),
                lambda is_copy: self._send_copy(deadline) if is_copy else self._send(deadline),
                lambda: not self._throttle.is_strained and self.allowance.take(),
            )

    async def _send_copy(self, deadline: Deadline) -> Response:
        async with self._throttle.slot():
            return await self._send(deadline, is_copy=True)

    async def _send(self, deadline: Deadline, is_copy: bool = False) -> Response:
        client, wanted = self.client, self._wanted
        tokens = wanted.prompt_tokens + estimate_tokens(json.dumps(self.form.schema))
        affordable = self._meter.affordable(tokens, self.max_cost)
        ceiling = self._steps.output_ceiling
        cap, longest = sizes.output_cap(client, self.member, tokens, affordable, ceiling)
        # A repair has its schema enforced, which a cached request can't have.
        shared = 0 if self._is_repair else self.shared_prefix
        with cached_prefix(client, wanted.messages[-1].text, shared) as prefix:
            wanted = replace(wanted, max_output_tokens=cap, cached_prefix=prefix)
            wanted = replace(wanted, spells_out_schema=self._ignores_schema)
            if not is_copy:
                self._wanted, self._cap_fix = wanted, _cap_fix(self.member, cap, affordable)
            listener = Listener(deadline.heard, None if is_copy else self.on_text)
            response = await self._charged(wanted, listener, tokens, longest)
        deadline.heard()
        client.learned.has_answered = True
        counted = (response.raw.usage_metadata or {"input_tokens": 0})["input_tokens"]
        if window := sizes.silent_cut(client, tokens, counted):
            raise ContextOverflowError(f"The server cut the prompt to its context size of {window}")
        self.served_by = response.raw.response_metadata.get("model_name")
        return response

    async def _charged(
        self, wanted: WantedRequest, listener: Listener, tokens: int, longest: int
    ) -> Response:
        built, provider = wanted.build(self._refused), self.client.endpoint.provider
        model, arguments = provider.runnable(self.client.model, built.arguments)
        charge = self._meter.open(tokens, longest)
        if self.on_usage:
            self.on_usage(self.usage)
        try:
            following = listener if built.streams else None
            response = await request(
                model, built.messages, self.form, arguments, self.config, following
            )
            charge.settle(response.raw, estimate_tokens(response.text + response.reasoning))
            return response
        except Exception as error:
            kind = self._diagnose(error).kind
            was_lost = (
                kind == "unreachable" and time.monotonic() - charge.sent_at > UNBILLED_SECONDS
            )
            if not (listener.has_heard or kind == "malformed" or (was_lost and _was_sent(error))):
                charge.waive()
            if kind == "rate_limit":  # Here, so that it counts even when the other copy answers.
                self._throttle.narrow(charge.sent_at)
            raise
        finally:
            charge.abandon()


def _was_sent(error: BaseException | None) -> bool:
    while error and type(error).__name__ not in ("ConnectError", "ConnectTimeout"):
        error = error.__cause__
    return error is None


def _cap_fix(member: Member, cap: int | None, affordable: int | None) -> str:
    """What would let a reply that was cut off run longer."""
    if cap and cap == affordable:
        return _MORE_MONEY
    return " Raise `max_output_tokens`." if cap and cap == member.max_output_tokens else ""


def with_note(messages: list[BaseMessage], note: str) -> list[BaseMessage]:
    """The same prompt with a note at its end, so that a cached prefix still serves."""
    return [*messages[:-1], HumanMessage(f"{messages[-1].text}\n\n{note}")]
