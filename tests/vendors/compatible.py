"""Vendors and servers that speak OpenAI's chat completions."""

import json

from tests.standin import Raw
from tests.vendors.forms import parts
from tests.vendors.server import Events, RefusalError, StandIn, pieces


class ChatServer(StandIn):
    """One that takes anything, and says nothing of its window."""

    model = "openai:some-model"
    cap_name = "max_tokens"
    overflow = "This model's maximum context length is {window} tokens. You sent {tokens} tokens."

    def schema_of(self, request):
        return request.get("response_format", {}).get("json_schema", {}).get("schema")

    def setting(self, request, name):
        return request.get({"cap": self.cap_name, "effort": "reasoning_effort"}.get(name, name))

    def check(self, asked):
        tokens = asked.tokens + (self.setting(asked.request, "cap") or 0)
        if tokens > self.window:
            raise RefusalError(self.overflow.format(window=self.window, tokens=tokens))
        is_json_mode = asked.request.get("response_format", {}).get("type") == "json_object"
        if is_json_mode and "json" not in asked.prompt.lower():
            raise RefusalError("'messages' must contain the word 'json' in some form.")

    def usage(self, asked):
        return {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}

    def reply(self, asked, says):
        request, finish = asked.request, "length" if says.is_cut_off else "stop"
        head = {"id": "1", "created": 1, "model": request["model"]}
        thought = {"reasoning_content": says.reasoning} if says.reasoning else {}
        if not request.get("stream"):
            message = {"role": "assistant", "content": says.text or None} | thought
            if says.sources:
                pages = ({"url": it, "title": "A page"} for it in says.sources)
                message["annotations"] = [
                    {"type": "url_citation", "url_citation": it} for it in pages
                ]
            choice = {"index": 0, "message": message, "finish_reason": finish}
            return Raw(200, head | {"choices": [choice], "usage": self.usage(asked)})
        deltas = [{"role": "assistant"} | thought, *({"content": it} for it in pieces(says.text))]
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        chunks += self.ending(asked, {"index": 0, "delta": {}, "finish_reason": finish})
        return Events([*(head | chunk for chunk in chunks), "[DONE]"])

    def ending(self, asked, last):
        counted = [{"choices": [], "usage": self.usage(asked)}]
        return [{"choices": [last]}, *(counted if "stream_options" in asked.request else [])]


class OpenRouter(ChatServer):
    model, variables, path = "openrouter:anthropic/claude-sonnet-5.6", "OPENROUTER", "/api/v1"
    overflow = (
        "This endpoint's maximum context length is {window} tokens. "
        "However, you requested about {tokens} tokens."
    )
    billed = 0.0123

    def about(self, path):
        listed = [("maker/new-model", self.window), ("maker/another", 2048)]
        return {"data": [{"id": name, "context_length": size} for name, size in listed]}

    def setting(self, request, name):
        effort = request.get("reasoning", {}).get("effort")
        return effort if name == "effort" else super().setting(request, name)

    def check(self, asked):
        super().check(asked)
        if not asked.request["model"].startswith("anthropic/"):
            return
        if "temperature" in asked.request and asked.request["provider"]["require_parameters"]:
            raise RefusalError(
                "No endpoints found that can handle the requested parameters.", 404, code=404
            )
        if any("maxItems" in it for it in parts(asked.sent_schema or {})):
            said = "output_config.format.schema: For 'array' type, 'maxItems' is not supported"
            raw = json.dumps({"type": "error", "error": {"message": said}})
            raise RefusalError("Provider returned error", code=400, metadata={"raw": raw})

    def usage(self, asked):
        return super().usage(asked) | {"cost": self.billed}

    def ending(self, asked, last):
        return [{"choices": [last]}, {"choices": [last], "usage": self.usage(asked)}]


class DeepSeek(ChatServer):
    model, variables, path = "deepseek:deepseek-flash", "DEEPSEEK", ""

    def check(self, asked):
        super().check(asked)
        if asked.sent_schema:
            raise RefusalError("This response_format type is unavailable now")
        if asked.request.get("tool_choice") not in (None, "auto"):
            raise RefusalError("Thinking mode does not support this tool_choice")


class Groq(ChatServer):
    model, variables, path = "groq:qwen/qwen3-32b", "GROQ", "/openai/v1"
    overflow = "Please reduce the length of the messages or completion."

    def check(self, asked):
        super().check(asked)
        if asked.sent_schema:
            raise RefusalError("This model does not support response format `json_schema`.")


class Mistral(ChatServer):
    model, variables = "mistral:mistral-large-4", "MISTRAL"
    overflow = (
        "Prompt contains {tokens} tokens and 0 draft tokens, "
        "too large for model with {window} maximum context length"
    )

    def check(self, asked):
        super().check(asked)
        for name in {"stream_options", "max_completion_tokens"} & asked.request.keys():
            raise RefusalError(
                {"detail": [{"type": "extra_forbidden", "loc": ["body", name]}]}, 422
            )

    def error(self, message, status=400, **more):
        return Raw(status, {"object": "error", "message": message} | more)

    def ending(self, asked, last):
        return [{"choices": [last], "usage": self.usage(asked)}]


class XAI(ChatServer):
    model, variables = "xai:grok-4.7", "XAI"
    overflow = (
        "This model's maximum prompt length is {window} but the request contains {tokens} tokens."
    )

    def error(self, message, status=400, **more):
        return Raw(status, {"code": "Client specified an invalid argument", "error": message})

    def usage(self, asked):
        """Its thinking is in the total alone."""
        counts = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 120}
        return counts | {"cost_in_usd_ticks": 4_560_000}


class VLLM(ChatServer):
    model, window = "vllm:Qwen/Qwen3-8B", 40_960

    def about(self, path):
        return {"data": [{"id": "Qwen/Qwen3-8B", "max_model_len": self.window}]}

    def check(self, asked):
        super().check(asked)
        kinds = (None, "text", "json_object", "json_schema")
        if asked.request["model"] != "Qwen/Qwen3-8B":
            raise RefusalError(f"The model `{asked.request['model']}` does not exist.", 404)
        if asked.request.get("response_format", {}).get("type") not in kinds:
            raise RefusalError("Input should be 'text', 'json_object' or 'json_schema'")


class HuggingFace(VLLM):
    """A dedicated endpoint, which runs vLLM."""

    model, path = "huggingface:Qwen/Qwen3-8B", ""

    def check(self, asked):
        if asked.path != "/v1/chat/completions":
            raise RefusalError("Not Found", 404)
        super().check(asked)


class LlamaServer(ChatServer):
    model, window = "llamacpp:model", 16_384
    overflow = (
        "request ({tokens} tokens) exceeds the available context size ({window} tokens), "
        "try increasing it"
    )

    def about(self, path):
        return {
            "/v1/models": {"data": [{"id": "model.gguf", "meta": {"n_ctx_train": 131_072}}]},
            "/props": {"default_generation_settings": {"n_ctx": self.window}},
        }.get(path)


class LMStudio(ChatServer):
    model, window = "lmstudio:qwen3-8b", 16_384
    overflow = (
        "Trying to keep the first {tokens} tokens when context the overflows. However, the model "
        "is loaded with context length of only {window} tokens, which is not enough."
    )

    def about(self, path):
        sizes = {"max_context_length": 131_072, "loaded_context_length": self.window}
        return {
            "/v1/models": {"data": [{"id": "qwen3-8b"}]},
            "/api/v0/models": {"data": [{"id": "qwen3-8b"} | sizes]},
        }.get(path)

    def check(self, asked):
        super().check(asked)
        if asked.request.get("response_format", {}).get("type") == "json_object":
            raise RefusalError("'response_format.type' must be 'json_schema' or 'text'")

    def error(self, message, status=400, **more):
        return Raw(status, {"error": message})
