"""Single calls on a form of the tests' own, so that they don't depend on the protocol's."""

import json
from dataclasses import dataclass
from functools import cached_property

from langchain_core.messages import HumanMessage, SystemMessage

from moot import Limits
from moot.errors import PromptTooLongError
from moot.models.call import Call
from moot.models.providers import client_for
from moot.prompts.forms import InvalidReplyError

SYSTEM = SystemMessage("Reply with one JSON object.")


def _object(**properties):
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | closed


@dataclass
class Note:
    """Has what the protocol's forms have: an enum, bounds, a null and a nested object."""

    options: tuple[str, ...] = ("Trams", "Buses")
    text_field = "text"

    @cached_property
    def schema(self):
        choice = {"type": "string", "enum": list(self.options)}
        return {"title": "Note", "description": "A note."} | _object(
            text={"type": "string", "description": "what you think"},
            pick=choice,
            chance={"type": "number", "minimum": 0, "maximum": 1},
            others={"type": "array", "items": _object(pick=choice), "maxItems": 2},
            doubt={"anyOf": [{"type": "string"}, {"type": "null"}]},
        )

    def parse(self, text):
        try:
            fields = json.loads(text)
        except ValueError:
            raise InvalidReplyError("it is not JSON.") from None
        if fields.get("pick") not in self.options:
            raise InvalidReplyError("`pick` is not an option.")
        return fields


def written(text="Trams run on rails."):
    """A valid reply, with `text` put in as it is."""
    return f'{{"text": "{text}", "pick": "Trams", "chance": 1, "others": [], "doubt": null}}'


async def call_to(member, form=None, live=False, limits=None, **terms):
    """A `Call` that keeps its `waits` and its `shown` text."""
    call = Call(await client_for(member), member, "test", form or Note(), Limits(**limits or {}))
    vars(call).update(terms, waits=[], shown="")
    call.on_wait = lambda reason, seconds: call.waits.append((reason, seconds))
    if live:
        call.on_text = lambda offset, text: setattr(call, "shown", call.shown[:offset] + text)
    return call


async def asked(member, prompt="Which?", **terms):
    """The finished call, with its reply in `fields`."""
    call = await call_to(member, **terms)
    call.fields = await call.reply([SYSTEM, HumanMessage(prompt)])
    return call


async def fitted(member, document):
    """Asks about as much of `document` as fits, as a run does. Gives the call."""
    call = await call_to(member)
    while True:
        room = call.client.window_for(member) - call.client.reply_tokens(member)
        try:
            await call.reply([SYSTEM, HumanMessage(document[: (room - 50) * 3])])
            return call
        except PromptTooLongError:
            continue


def first(times, outcome):
    """A behaviour for a stand-in: `outcome` so many times, and then ordinary replies."""
    left = [outcome] * times

    def behave(asked):
        step = left.pop() if left else None
        return step(asked) if callable(step) else step

    return behave
