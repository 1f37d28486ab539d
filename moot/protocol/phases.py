"""The phases in which members are asked, in their order within a turn."""

from dataclasses import dataclass
from typing import Literal

from moot.protocol import replies
from moot.result import MessageType

PhaseName = Literal[
    "read",
    "research",
    "analyze",
    "critique",
    "synthesize",
    "vote",
    "decide",
    "write_up",
    "review",
    "gate",
    "requote",
]


@dataclass(frozen=True)
class Phase:
    """The prompt of a phase is the file of its name in moot/prompts."""

    node: str
    reply: type[replies.ModelReply]
    wire_type: MessageType
    title: str
    """What people are told is going on."""
    reads: float
    """For estimates: the answers' worth of text that one call reads, for each seat."""
    writes: float
    """For estimates: the length of its reply, as a multiple of a draft's."""


PHASES: dict[PhaseName, Phase] = {
    "read": Phase("analyze", replies.PartNotes, "analysis", "Reading in parts", 0, 0.8),
    # Asked within the task of a member's draft, so the policy never names it.
    "research": Phase("analyze", replies.ResearchStep, "analysis", "Researching", 0, 0.4),
    "analyze": Phase("analyze", replies.Draft, "analysis", "Drafting", 0, 1),
    "critique": Phase("critique", replies.Critique, "critique", "Critiquing", 1, 0.8),
    "synthesize": Phase("synthesize", replies.Revision, "synthesis", "Revising", 1.6, 1.5),
    "vote": Phase("vote", replies.Ballot, "vote", "Voting", 0.6, 0.4),
    "decide": Phase("decide", replies.Pick, "vote", "Deciding", 1, 0.4),
    "write_up": Phase("synthesize", replies.WriteUp, "synthesis", "Writing the answer", 1.6, 1.5),
    "review": Phase("critique", replies.Rating, "critique", "Reviewing", 1, 0.4),
    "gate": Phase("gate", replies.Approval, "vote", "At the gate", 1, 0.4),
    # Asked within another phase's call, so it has no node and no entry of its own.
    "requote": Phase("", replies.Correction, "analysis", "Correcting a quote", 0, 0.2),
}
TITLES = {"guard": "Screening the input"} | {name: it.title for name, it in PHASES.items()}
ORDER = {name: place for place, name in enumerate(["guard", *PHASES, "finish"])}
