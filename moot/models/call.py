"""The one path to a model: a schema, one repair, one retry layer, a deadline and usage counts."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig

from moot.errors import BudgetError, CallError, UnusableReplyError
from moot.models.failures import Failure, block_reason, diagnose, key_source
from moot.models.hedge import latencies
from moot.models.meter import Meter
from moot.models.prices import price_of
from moot.models.providers import Client, estimate_tokens
from moot.models.request import OnText, Response, request
from moot.models.throttle import Throttle, throttle_for
from moot.panel import Limits, Member
from moot.prompts.forms import Form, InvalidReplyError
from moot.result import Usage

MOST_ATTEMPTS = 3
MOST_RATE_LIMITED_ATTEMPTS = 10
MOST_WAITING_SECONDS = 300
FIRST_BACKOFF_SECONDS = 0.5
LONG_PROMPT_CHARACTERS = 32_000  # Longer ones are timed apart, by each doubling of their size.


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
    served_by: str | None = None

    def __post_init__(self) -> None:
        self._meter = Meter(self.client.name, price_of(self.member))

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
                    f"Invalid reply, and no budget to repair it: {fault}"
                ) from None
            note = f"Your last reply was not accepted: {fault} Send the whole reply again."
        try:
            return self._read(await self._with_retries(with_note(messages, note)))
        except InvalidReplyError as fault:
            raise UnusableReplyError(f"Invalid reply, also after a repair: {fault}") from None

    def _read(self, response: Response) -> dict[str, Any]:
        if blocked := block_reason(response.raw):
            raise CallError(blocked)
        if response.was_cut_off:
            raise InvalidReplyError("it was cut off at the token limit, so it must be shorter.")
        if not response.text.strip():
            raise InvalidReplyError("it was empty.")
        return self.form.parse(response.text)

    async def _with_retries(self, messages: list[BaseMessage]) -> Response:
        attempts, waited = {True: 0, False: 0}, 0.0
        while True:
            sent_at = time.monotonic()
            try:
                async with self._throttle.slot():
                    sent_at = time.monotonic()
                    return await self._within_deadline(messages)
            except BudgetError:
                raise
            except Exception as error:
                failure = self._diagnose(error)
            finally:
                self._meter.seconds += time.monotonic() - sent_at
            tried = attempts[failure.rate_limited] = attempts[failure.rate_limited] + 1
            most = MOST_RATE_LIMITED_ATTEMPTS if failure.rate_limited else MOST_ATTEMPTS
            backoff = min(FIRST_BACKOFF_SECONDS * 2 ** (tried - 1), 15) * random.uniform(0.5, 1)
            wait = backoff if failure.wait is None else failure.wait
            waited += wait
            worth_it = failure.retryable and tried < most and waited <= MOST_WAITING_SECONDS
            if not (worth_it and self.allowance.take()):
                raise CallError(failure.reason, lasting=failure.lasting)
            if self.on_wait:
                self.on_wait(failure.reason, wait)
            await asyncio.sleep(wait)

    def _diagnose(self, error: Exception) -> Failure:
        if isinstance(error, TimeoutError):
            reason = f"No reply within {self.limits.call_timeout:g} s. Raise `call_timeout`."
            return Failure(reason, lasting=True)
        key = key_source(self.client.provider, self.member.api_key_env, self.member.base_url)
        return diagnose(error, key, self.client.secrets())

    @property
    def _throttle(self) -> Throttle:
        host = self.client.name if self.client.provider == "a2a" else self.client.provider
        return throttle_for(self.member.base_url or host)

    async def _within_deadline(self, messages: list[BaseMessage]) -> Response:
        if self.client.provider == "local":
            return await self._send(messages)  # It times out by itself, if it makes no progress.
        async with asyncio.timeout(self.limits.call_timeout):
            # On a server of one's own, a copy would only compete with the original.
            if not (self.limits.hedge and self.client.hosted_id) or self.member.base_url:
                return await self._send(messages)
            size = (len(messages[-1].text) // LONG_PROMPT_CHARACTERS).bit_length()
            return await latencies[self.client.hosted_id].race(
                f"{self.phase}:{size}",
                lambda is_copy: self._send_copy(messages) if is_copy else self._send(messages),
                lambda: not self._throttle.is_strained and self.allowance.take(),
            )

    async def _send_copy(self, messages: list[BaseMessage]) -> Response:
        async with self._throttle.slot():
            return await self._send(messages, is_copy=True)

    async def _send(self, messages: list[BaseMessage], is_copy: bool = False) -> Response:
        tokens = sum(estimate_tokens(message.text) for message in messages)
        member, most = self.member, self._meter.affordable(tokens, self.max_cost)
        if most and most < (member.max_output_tokens or 32_000):
            member = member.model_copy(update={"max_output_tokens": most})
        charge = self._meter.open(tokens, member.max_output_tokens)
        if self.on_usage:
            self.on_usage(self.usage)
        arguments = self.client.arguments(member, self.form, self.limits.call_timeout)
        on_text, sent_at = None if is_copy else self.on_text, time.monotonic()
        try:
            response = await request(
                self.client.model, messages, self.form, arguments, self.config, on_text
            )
            charge.settle(response.raw, estimate_tokens(response.text))
        except Exception as error:
            charge.waive()
            # Here, so that a 429 counts even when the other copy answers.
            if self._diagnose(error).rate_limited:
                self._throttle.narrow(sent_at)
            raise
        finally:
            charge.abandon()
        self.served_by = response.raw.response_metadata.get("model_name")
        return response


def with_note(messages: list[BaseMessage], note: str) -> list[BaseMessage]:
    """The same prompt with a note at its end, so that a cached prefix still serves."""
    return [*messages[:-1], HumanMessage(f"{messages[-1].text}\n\n{note}")]
