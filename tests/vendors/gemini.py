"""Gemini with its limits enforced. `tests.standin.GeminiStandIn` takes anything."""

from tests.standin import Raw, gemini_error, gemini_reply
from tests.vendors.forms import parts
from tests.vendors.server import KEY, Events, RefusalError, StandIn, pieces

MOST_ENUM_VALUES = 50


class Gemini(StandIn):
    model, path = "google_genai:gemini-flash-latest", ""

    @property
    def environment(self):
        return {"GOOGLE_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": self.address}

    def prompt_of(self, request):
        contents = [request.get("systemInstruction", {"parts": []}), *request["contents"]]
        return "\n".join(part["text"] for content in contents for part in content["parts"])

    def schema_of(self, request):
        return request["generationConfig"].get("responseJsonSchema")

    def setting(self, request, name):
        config = request["generationConfig"]
        level = next(iter(config.get("thinkingConfig", {}).values()), "").lower() or None
        return {"cap": config.get("maxOutputTokens"), "effort": level}.get(name, config.get(name))

    def check(self, asked):
        if asked.tokens > self.window:
            raise RefusalError(
                f"The input token count ({asked.tokens}) exceeds the maximum number of tokens "
                f"allowed ({self.window})."
            )
        for tool in asked.request.get("tools", ()):
            if (
                tool != {"googleSearch": {}}
                or "responseMimeType" in asked.request["generationConfig"]
            ):
                raise RefusalError("Tool use with a response mime type is unsupported")
        if any(len(it.get("enum", ())) > MOST_ENUM_VALUES for it in parts(asked.sent_schema or {})):
            raise RefusalError(
                "The specified schema produces a constraint that has too many states for serving."
            )

    def error(self, message, status=400, **more):
        return gemini_error(status, message)

    def reply(self, asked, says):
        finish = "MAX_TOKENS" if says.is_cut_off else "STOP"
        if "streamGenerateContent" not in asked.path:
            reply = gemini_reply(says.text, finish)
            if says.sources:
                reply["candidates"][0]["groundingMetadata"] = {
                    "webSearchQueries": [f"query for {it}" for it in says.sources],
                    "groundingChunks": [
                        {"web": {"uri": it, "title": "A page"}} for it in says.sources
                    ],
                }
            return Raw(200, reply)
        return Events(
            [*(gemini_reply(it, None) for it in pieces(says.text)), gemini_reply("", finish)]
        )
