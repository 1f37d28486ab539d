"""Ollama: one request at a time, and a prompt past `num_ctx` is cut without a word."""

import json
import threading

from tests.standin import Raw
from tests.vendors.forms import parts
from tests.vendors.server import Events, RefusalError, StandIn, pieces


class Ollama(StandIn):
    model, path, stream_type, window = "ollama:qwen3:8b", "", "application/x-ndjson", 40_960

    def __init__(self):
        super().__init__()
        self._busy = threading.Lock()

    def respond(self, handler, body):
        with self._busy:
            super().respond(handler, body)

    def framed(self, event):
        return json.dumps(event) + "\n"

    def about(self, path):
        return {
            "model_info": {"general.architecture": "qwen3", "qwen3.context_length": self.window}
        }

    def schema_of(self, request):
        return request["format"] if isinstance(request.get("format"), dict) else None

    def setting(self, request, name):
        cap = request["options"].get("num_predict")
        return {"cap": cap, "effort": request.get("think")}.get(name, request["options"].get(name))

    def check(self, asked):
        assert asked.tokens <= asked.request["options"].get("num_ctx", 4096), "It would be cut."
        if asked.request["model"] != "qwen3:8b":
            raise RefusalError(f"model '{asked.request['model']}' not found", 404)
        if any('"' in it for part in parts(asked.sent_schema or {}) for it in part.get("enum", ())):
            raise RefusalError("invalid JSON schema in format", 500)

    def error(self, message, status=400, **more):
        return Raw(status, {"error": message})

    def reply(self, asked, says):
        def line(text, **rest):
            message = {"role": "assistant", "content": text}
            return {"model": asked.request["model"], "message": message, "done": False} | rest

        ending = {"done": True, "done_reason": "length" if says.is_cut_off else "stop"}
        counts = {"prompt_eval_count": 100, "eval_count": 20}
        return Events([*map(line, pieces(says.text)), line("", **ending, **counts)])
