"""A loopback server that speaks Gemini's wire format, for the real client to call."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.scripted import Asked
from tests.vendors.forms import as_read, reply_to, schema_in


@dataclass
class Raw:
    """A response to send as it is."""

    status: int
    body: dict
    headers: dict = field(default_factory=dict)


def gemini_error(code, message, retry_delay=None):
    retry = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{retry_delay}s"}
    details = [] if retry_delay is None else [retry]
    return Raw(code, {"error": {"code": code, "message": message, "details": details}})


def gemini_reply(text, finish="STOP"):
    candidate = {"index": 0, "content": {"role": "model", "parts": [{"text": text}]}}
    if finish is None:
        return {"candidates": [candidate]}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
    return {
        "candidates": [candidate | {"finishReason": finish}],
        "usageMetadata": usage,
        "modelVersion": "stand-in",
    }


class Loopback(ThreadingHTTPServer):
    """Serves `respond(handler, body)` on a free port while used as a context manager."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Tests kill their clients on purpose, so only other errors are worth a traceback."""
        with suppress(ConnectionError):
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(length)) == length:
            self.server.respond(self, body)

    do_GET = do_PATCH = do_POST

    def send(self, status, text, content_type="application/json", headers=None):
        self.send_response(status)
        sized = {"Content-Type": content_type, "Content-Length": str(len(text.encode()))}
        for name, value in (sized | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class GeminiStandIn(Loopback):
    """`behave(asked)` returns reply fields (or None), or a `Raw`. It may block."""

    def __init__(self, behave=lambda asked: None):
        super().__init__()
        self.behave = behave
        self.asked = []
        self.environment = {"GOOGLE_API_KEY": "stand-in-key", "GOOGLE_GEMINI_BASE_URL": self.url}

    def hang(self):
        """Never answer, until the server closes."""
        self.closing.wait()

    def respond(self, handler, body):
        request = json.loads(body)
        parts = [part for content in request["contents"] for part in content["parts"]]
        prompt = "\n".join(part["text"] for part in parts)
        schema = request["generationConfig"].get("responseJsonSchema") or schema_in(prompt)
        asked = Asked(prompt, as_read(schema))
        asked.path, asked.request, asked.headers = handler.path, request, handler.headers
        self.asked.append(asked)
        outcome = self.behave(asked) or {}
        streams = "streamGenerateContent" in handler.path
        if isinstance(outcome, Raw) and not (streams and outcome.status == 200):
            return handler.send(outcome.status, json.dumps(outcome.body), headers=outcome.headers)
        if isinstance(outcome, Raw):
            return handler.send(200, f"data: {json.dumps(outcome.body)}\n\n", "text/event-stream")
        text = json.dumps(reply_to(asked, **outcome))
        if streams:
            return self.stream(handler, text)
        handler.send(200, json.dumps(gemini_reply(text)))

    def stream(self, handler, text):
        handler.send(200, "".join(self.events([text[:40], text[40:]])), "text/event-stream")

    def events(self, pieces):
        chunks = [*(gemini_reply(it, finish=None) for it in pieces[:-1]), gemini_reply(pieces[-1])]
        return [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks]


def split_by_role(asked):
    """Each member has a position of its own. Two never agree; more elect the alphabet's first."""
    if asked.phase == "analyze" and "enum" not in asked.schema["properties"]["position"]:
        return {"position": f"Plan of the {asked.role}"}
    if "ranking" in asked.schema["properties"] and len(asked.proposals) > 2:
        return {"ranking": sorted(asked.proposals, key=asked.proposals.get)}
    return None
