"""Anthropic's newest models, with a prompt cache that a new schema spoils."""

import json

from tests.standin import Raw
from tests.vendors.forms import parts
from tests.vendors.server import KEY, Events, RefusalError, StandIn, pieces, text_of

_TYPES = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}


class Anthropic(StandIn):
    model, variables, path = "anthropic:claude-sonnet-5-6", "ANTHROPIC", ""

    def __init__(self):
        super().__init__()
        self._cache = set()

    def prompt_of(self, request):
        return f"{text_of(request.get('system', ''))}\n{super().prompt_of(request)}"

    def schema_of(self, request):
        return request.get("output_config", {}).get("format", {}).get("schema")

    def setting(self, request, name):
        effort = request.get("output_config", {}).get("effort")
        return {"cap": request.get("max_tokens"), "effort": effort}.get(name, request.get(name))

    def check(self, asked):
        request = asked.request
        if asked.headers["Authorization"] != f"Bearer {KEY}":
            raise RefusalError("Invalid API key", 401)
        if not 0 < request.get("max_tokens", 0) <= 128_000:
            raise RefusalError("max_tokens: Field required, and at most 128000")
        if asked.tokens > self.window:
            raise RefusalError(f"prompt is too long: {asked.tokens} tokens > {self.window} maximum")
        if "temperature" in request:
            raise RefusalError("`temperature` is deprecated for this model.")
        if request.get("tool_choice", {}).get("type") in ("tool", "any"):
            raise RefusalError("tool_choice forces tool use is not compatible with this model.")
        for tool in request.get("tools", ()):
            if (tool["type"], tool["name"]) != ("web_search_20260318", "web_search"):
                raise RefusalError("tools.0: Input tag does not match any of the expected tags")
            if asked.sent_schema:
                raise RefusalError("Citations cannot be enabled when output format is set.")
        for part in parts(asked.sent_schema or {}):
            for keyword in {"maxItems", "minimum", "maximum"} & part.keys():
                raise RefusalError(f"output_config.format.schema: '{keyword}' is not supported")

    def error(self, message, status=400, **more):
        kind = _TYPES.get(status, "invalid_request_error")
        return Raw(status, {"type": "error", "error": {"type": kind, "message": message}})

    def _usage(self, asked):
        request, usage = asked.request, {"input_tokens": 100, "output_tokens": 1}
        first = request["messages"][0]["content"][0]
        if isinstance(first, dict) and "cache_control" in first:
            prefix = json.dumps([asked.sent_schema, request.get("system"), first["text"]])
            kind = "read" if prefix in self._cache else "creation"
            self._cache.add(prefix)
            usage[f"cache_{kind}_input_tokens"] = len(first["text"]) // 4
        return usage

    def reply(self, asked, says):
        usage, stop = self._usage(asked), "max_tokens" if says.is_cut_off else "end_turn"
        message = {"id": "m", "type": "message", "role": "assistant", "content": []}
        message |= {"model": asked.request["model"], "usage": usage}
        thinking = {"type": "thinking", "thinking": "", "signature": ""}
        blocks = [
            (thinking, [{"type": "thinking_delta", "thinking": says.reasoning or "{Hmm}"}]),
            (
                {"type": "text", "text": ""},
                [{"type": "text_delta", "text": it} for it in pieces(says.text)],
            ),
        ]
        for number, url in enumerate(says.sources):
            page = {"url": url, "title": "A page"}
            use = {"type": "server_tool_use", "id": f"s{number}", "name": "web_search", "input": {}}
            found = [{"type": "web_search_result", "encrypted_content": "x"} | page]
            result = {"type": "web_search_tool_result", "tool_use_id": use["id"], "content": found}
            query = {"type": "input_json_delta", "partial_json": '{"query": "q"}'}
            blocks[-1:-1] = [(use, [query]), (result, [])]
            cited = {"type": "web_search_result_location", "encrypted_index": "x"} | page
            cited["cited_text"] = "A page says so."
            blocks[-1][1].append({"type": "citations_delta", "citation": cited})
        events = [{"type": "message_start", "message": message}]
        for index, (block, deltas) in enumerate(blocks):
            events += [{"type": "content_block_start", "index": index, "content_block": block}]
            events += [
                {"type": "content_block_delta", "index": index, "delta": it} for it in deltas
            ]
            events += [{"type": "content_block_stop", "index": index}]
        ending = {"delta": {"stop_reason": stop}, "usage": usage | {"output_tokens": 20}}
        return Events([*events, {"type": "message_delta"} | ending, {"type": "message_stop"}])
