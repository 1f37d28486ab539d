"""OpenAI's reasoning models, through chat completions and the Responses API."""

from tests.standin import Raw
from tests.vendors.compatible import ChatServer
from tests.vendors.forms import parts
from tests.vendors.server import Events, RefusalError, pieces

_EFFORTS = (None, "low", "medium", "high", "xhigh", "max")


class OpenAI(ChatServer):
    model, variables, cap_name = "openai:gpt-6.2-sol", "OPENAI", "max_completion_tokens"
    overflow = (
        "Input tokens exceed the configured limit of {window} tokens. "
        "Your messages resulted in {tokens} tokens."
    )
    most_output = 128_000

    def check(self, asked):
        request, cap = asked.request, self.setting(asked.request, "cap") or 0
        if "max_tokens" in request:
            raise RefusalError(
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead."
            )
        if cap > self.most_output:
            raise RefusalError(
                f"max_tokens is too large: {cap}. This model supports at most "
                f"{self.most_output} completion tokens, whereas you provided {cap}."
            )
        super().check(asked)
        if request.get("temperature", 1) != 1:
            raise RefusalError(
                f"Unsupported value: 'temperature' does not support {request['temperature']} with "
                "this model. Only the default (1) value is supported."
            )
        if (effort := self.setting(request, "effort")) not in _EFFORTS:
            raise RefusalError(
                f"Unsupported value: 'reasoning_effort' does not support '{effort}'."
            )
        for part in parts(asked.sent_schema or {}):
            if any('"' in str(value) for value in part.get("enum", ())):
                raise RefusalError(
                    'Invalid schema for response_format: " is not allowed in string literals for '
                    "structured outputs (strict=true)."
                )
            is_closed = part.get("additionalProperties") is False
            if "properties" in part and not (
                is_closed and part["required"] == [*part["properties"]]
            ):
                raise RefusalError("Invalid schema for response_format: all must be required.")


class OpenAIResponses(OpenAI):
    """For the models that chat completions doesn't serve."""

    model, cap_name = "openai:gpt-5.6-sol", "max_output_tokens"

    def prompt_of(self, request):
        return super().prompt_of({"messages": request["input"]} if "input" in request else request)

    def schema_of(self, request):
        return request.get("text", {}).get("format", {}).get("schema")

    def setting(self, request, name):
        effort = request.get("reasoning", {}).get("effort")
        return effort if name == "effort" else super().setting(request, name)

    def check(self, asked):
        if asked.path != "/v1/responses":
            raise RefusalError("This model is only supported in v1/responses.", 404)
        if any(it["type"] != "web_search" for it in asked.request.get("tools", ())):
            raise RefusalError("Invalid value for 'tools[0].type'.")
        super().check(asked)

    def reply(self, asked, says):
        status = "incomplete" if says.is_cut_off else "completed"
        cited = {"type": "url_citation", "title": "A page", "start_index": 0, "end_index": 1}
        notes = [cited | {"url": it} for it in says.sources]
        content = [{"type": "output_text", "text": says.text, "annotations": notes}]
        search = {"type": "web_search_call", "id": "s", "status": "completed"}
        searches = [search | {"action": {"type": "search", "query": it}} for it in says.sources]
        message = {"type": "message", "id": "m", "role": "assistant", "status": status}
        response = {
            "id": "r",
            "object": "response",
            "created_at": 1,
            "model": asked.request["model"],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"} if says.is_cut_off else None,
            "output": [*searches, message | {"content": content}],
            "usage": {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120},
        }
        if not asked.request.get("stream"):
            return Raw(200, response)
        place = {"item_id": "m", "output_index": 0, "content_index": 0}
        empty = {"content": [], "status": "in_progress"}
        events = [
            ("created", {"response": response | {"output": [], "status": "in_progress"}}),
            ("output_item.added", {"output_index": 0, "item": message | empty}),
            ("content_part.added", place | {"part": content[0] | {"text": ""}}),
            *(("output_text.delta", place | {"delta": it}) for it in pieces(says.text)),
            (status, {"response": response}),
        ]
        return Events([{"type": f"response.{kind}"} | rest for kind, rest in events])
