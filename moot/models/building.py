"""Turns what a call wants into the request that its server takes."""

import json
from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage, HumanMessage

from moot.models import schemas
from moot.models.providers import Client, estimate_tokens
from moot.models.providers.base import Arguments, JsonMode, RequestOptions
from moot.panel import Member
from moot.prompts.forms import Form

_SCHEMA_NOTE = "Reply with one JSON object and nothing else. It must follow this JSON Schema:"
CONSTRAINTS = "constraints "
"""How the name of a step begins that makes some schemas plain. Their constraints follow."""


@dataclass(frozen=True)
class BuiltRequest:
    messages: list[BaseMessage]
    arguments: Arguments
    streams: bool
    mode: JsonMode = field(compare=False)


@dataclass(frozen=True)
class WantedRequest:
    client: Client
    member: Member
    form: Form
    messages: list[BaseMessage]
    timeout: float
    is_watched: bool
    max_output_tokens: int | None = None
    cached_prefix: int = 0
    """How many characters of the last message the provider is to cache."""
    spells_out_schema: bool = False
    searches: bool = False

    @property
    def prompt_tokens(self) -> int:
        return sum(estimate_tokens(message.text) for message in self.messages)

    def build(self, refused: frozenset[str]) -> BuiltRequest:
        """`refused` names the steps down to take."""
        client, member, endpoint = self.client, self.member, self.client.endpoint
        provider = endpoint.provider
        is_cached = bool(self.cached_prefix) and "cache" not in refused
        # A schema goes ahead of the prompt, so each phase's new one would spoil the cache.
        mode: JsonMode = "schema"
        if "schema" in refused or is_cached:
            mode = "prompt" if "json_mode" in refused else "json_mode"
        if self.searches:
            mode = "prompt"
        # On one's own server, only a stream shows that the requests ahead are being answered.
        needs_stream = provider.always_streams or bool(endpoint.url and not endpoint.is_hosted)
        streams = (self.is_watched or needs_stream) and provider.can_stream(mode)
        effort = member.reasoning_effort
        takes_effort = refused.isdisjoint({"reasoning_effort", f"reasoning_effort {effort}"})
        options = RequestOptions(
            endpoint=endpoint,
            form=self.form,
            mode=mode,
            schema=self._schema(refused),
            temperature=None if "temperature" in refused else member.temperature,
            reasoning_effort=effort if takes_effort else None,
            max_output_tokens=self.max_output_tokens,
            reply_tokens=client.reply_tokens(member),
            prompt_tokens=self.prompt_tokens,
            window=client.window_for(member),
            window_is_chosen=bool(member.context_window),
            timeout=self.timeout,
            streams=streams and "stream" not in refused,
            refused=refused,
            searches=self.searches,
        )
        messages = self._messages(mode, is_cached, has_system="system" not in refused)
        arguments = provider.arguments(client.model, options)
        if self.searches:
            arguments = _merged(arguments, provider.search_arguments(endpoint) or {})
        return BuiltRequest(messages, arguments, options.streams, mode)

    def _schema(self, refused: frozenset[str]) -> schemas.Schema:
        schema = schemas.bare(self.form.schema)
        sets = [
            it.removeprefix(CONSTRAINTS).split() for it in refused if it.startswith(CONSTRAINTS)
        ]
        if sets and any(map(set(schemas.constraints(schema)).issuperset, sets)):
            return schemas.plain(schema)
        return schema

    def _messages(self, mode: JsonMode, is_cached: bool, has_system: bool) -> list[BaseMessage]:
        *earlier, last = self.messages
        if mode == "schema" and has_system and not self.spells_out_schema:
            return self.messages
        start, rest = last.text[: self.cached_prefix], last.text[self.cached_prefix :]
        if not has_system:
            earlier, start = [], "".join(f"{it.text}\n\n" for it in earlier) + start
        if (mode != "schema" or self.spells_out_schema) and not self.searches:
            spelled_out = json.dumps(schemas.bare(self.form.schema), ensure_ascii=False)
            rest += f"\n\n{_SCHEMA_NOTE}\n{spelled_out}"
        if not is_cached:
            return [*earlier, HumanMessage(start + rest)]
        mark = self.client.endpoint.provider.cache_mark(self.client.model, self.client.endpoint)
        blocks = [{"type": "text", "text": start, **(mark or {})}, {"type": "text", "text": rest}]
        return [*earlier, HumanMessage([*blocks])]


def _merged(arguments: Arguments, more: Arguments) -> Arguments:
    body = arguments.get("extra_body", {}) | more.get("extra_body", {})
    return arguments | more | ({"extra_body": body} if body else {})
