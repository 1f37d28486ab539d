"""What the stand-ins share: scripting, a window, and a record of what they were sent."""

import json
from dataclasses import dataclass
from typing import ClassVar

from moot import Member
from tests.scripted import Asked
from tests.standin import Loopback, Raw
from tests.vendors.forms import as_read, reply_to, schema_in

KEY = "the-stand-ins-key"


@dataclass
class Says:
    """A model's output, word for word."""

    text: str
    reasoning: str = ""
    is_cut_off: bool = False
    sources: tuple = ()
    """The addresses that it cites, each found by a search of its own."""


@dataclass
class Events:
    """A stream to send as it is. A callable in it is called when the stream gets there."""

    events: list


class RefusalError(Exception):
    def __init__(self, message, status=400, **more):
        self.message, self.status, self.more = message, status, more


def text_of(content):
    return content if isinstance(content, str) else "".join(block["text"] for block in content)


class StandIn(Loopback):
    """`behave(asked)` returns reply fields (or None), `Says`, `Events` or `Raw`. It may block.

    `asked` holds every request for a reply, and `refused` the messages that some of them got.
    """

    model: ClassVar[str]
    variables: ClassVar[str | None] = None
    """How its key's and address's variables begin. With none, a member has a `base_url`."""
    path: ClassVar[str] = "/v1"
    stream_type: ClassVar[str] = "text/event-stream"
    window = 1_000_000

    def __init__(self):
        super().__init__()
        self.behave, self.asked, self.refused = (lambda asked: None), [], []
        self.address = self.url + self.path

    @property
    def environment(self):
        names = (f"{self.variables}_API_KEY", f"{self.variables}_BASE_URL")
        return dict(zip(names, (KEY, self.address), strict=True)) if self.variables else {}

    def member(self, name="a", **settings):
        address = {} if self.environment else {"base_url": self.address}
        return Member(**{"name": name, "role": name, "model": self.model} | address | settings)

    def hang(self):
        """Never answer, until the server closes."""
        self.closing.wait()

    def respond(self, handler, body):
        request = json.loads(body or "{}")
        if (prompt := self.prompt_of(request)) is None:
            facts = self.about(handler.path)
            return handler.send(200 if facts else 404, json.dumps(facts or {"error": "Not found"}))
        schema = self.schema_of(request)
        asked = Asked(prompt, as_read(schema or schema_in(prompt) or {}))
        asked.path, asked.request, asked.headers = handler.path, request, handler.headers
        asked.searches = bool(request.get("tools") or request.get("plugins"))
        asked.sent_schema, asked.tokens = schema, len(prompt) // 4
        self.asked.append(asked)
        try:
            self.check(asked)
            outcome = self.behave(asked) or {}
        except RefusalError as refusal:
            self.refused.append(refusal.message)
            outcome = self.error(refusal.message, refusal.status, **refusal.more)
        if isinstance(outcome, dict):
            outcome = Says(json.dumps(reply_to(asked, **outcome)))
        if isinstance(outcome, Says):
            outcome = self.reply(asked, outcome)
        if isinstance(outcome, Raw):
            return handler.send(outcome.status, json.dumps(outcome.body), headers=outcome.headers)
        self._stream(handler, outcome.events)

    def _stream(self, handler, events):
        handler.send_response(200)
        handler.send_header("Content-Type", self.stream_type)
        handler.send_header("Transfer-Encoding", "chunked")
        handler.end_headers()
        for event in events:
            if callable(event):
                event()
            else:
                data = self.framed(event).encode()
                handler.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        handler.wfile.write(b"0\r\n\r\n")

    def framed(self, event):
        if isinstance(event, str):
            return f"data: {event}\n\n"
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n"

    def prompt_of(self, request):
        """None, for a request that asks for no reply."""
        if "messages" not in request:
            return None
        return "\n".join(text_of(message["content"]) for message in request["messages"])

    def about(self, path):
        """What the server says of its models."""

    def schema_of(self, request):
        raise NotImplementedError

    def setting(self, request, name):
        """The `temperature`, `cap` or `effort` of a request, where this provider reads it."""
        raise NotImplementedError

    def check(self, asked):
        """Raises `RefusalError` for what the real service would not take."""

    def error(self, message, status=400, **more):
        return Raw(status, {"error": {"message": message} | more})

    def reply(self, asked, says):
        raise NotImplementedError


def pieces(text, size=40):
    return [text[start : start + size] for start in range(0, len(text), size)]
