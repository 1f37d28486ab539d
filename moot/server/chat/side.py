"""What a chat client asks for itself, such as a title or tags. One call answers it, and no run."""

import json
import re

from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import Field

from moot.a2a.parts import is_remote
from moot.guards.request import checked_text
from moot.guards.screening import first_block
from moot.models.call import Allowance, Call
from moot.models.prices import price_of
from moot.models.providers import client_for
from moot.prompts.forms import Form
from moot.protocol.replies import ModelReply, Prose
from moot.result import Usage
from moot.runs import Plan
from moot.server.chat.body import ChatRequest

# Open WebUI's prompts for an emoji, and for the choice of a tool.
_OTHER_OPENINGS = ("Your task is to reflect the speaker's", "Available Tools: ")
_OPENING_CHARACTERS = 300
_ASKS_FOR_TITLE = re.compile(
    r"\btitle (for|of|summari[sz]ing) (the|this) (conversation|chat)([,.:\n]| history| that)", re.I
)
_INSTRUCTION = (
    "A chat program needs a small job done. Reply with one JSON object, whose `output` is a string "
    "that holds exactly what the program asks for."
)


class SideReply(ModelReply):
    output: Prose = Field(description="what is asked for, in the format that is asked for")


def is_side_request(body: ChatRequest) -> bool:
    asked, background = body.conversation["question"], body.conversation["background"]
    # Open WebUI's template for a question about documents begins alike, but has no chat history.
    is_task = asked.startswith("### Task:") and "<chat_history>" in asked
    is_known = is_task or any(it.startswith(_OTHER_OPENINGS) for it in (asked, background))
    return not body.conversation["history"] and (
        is_known or bool(_ASKS_FOR_TITLE.search(asked[:_OPENING_CHARACTERS]))
    )


async def side_reply(plan: Plan, body: ChatRequest) -> tuple[str, Usage]:
    """From the cheapest member. Given nothing, a client falls back on its own default."""
    asked = checked_text("{background}\n\n{question}".format_map(body.conversation), "request")
    if body.answer_type:
        asked += f"\n\nThe output is JSON that fits this schema: {json.dumps(body.answer_type)}"
    # A remote agent may be a whole panel.
    members = [it for it in plan.members if not is_remote(it.model)]
    if not members or await first_block([("request", asked)], plan.guard, plan.limits):
        return "", Usage()
    member = min(members, key=lambda it: price_of(it).cost(1000, 100))
    terms = Form(SideReply), plan.limits, Allowance(spare=0)
    call = Call(await client_for(member), member, "side", *terms, max_cost=plan.limits.max_cost)
    reply = await call.reply([SystemMessage(_INSTRUCTION), HumanMessage(asked)])
    return reply["output"], call.usage
