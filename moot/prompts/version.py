"""Tells when stored answers were bought with other prompts or rules than today's."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from moot.panel import Member
from moot.protocol.phases import PHASES, PhaseName

# Raise it when the policy, the tally or a prompt that is worded in code changes a run's answer.
PROTOCOL = 2
_FOLDERS = ("prompts", "models/local/prompts")


@cache
def protocol_version(phases: tuple[PhaseName, ...] | None = None) -> str:
    """The protocol's number and a digest of the prompts and reply forms of `phases`, or of all."""
    used = phases or tuple(PHASES)
    unused = {f"{name}.md" for name in PHASES if name not in used}
    prompts = {
        f"{folder}/{it.name}": it.read_text(encoding="utf-8")
        for folder in _FOLDERS
        for it in files("moot").joinpath(folder).iterdir()
        if it.name.endswith(".md") and it.name not in unused
    }
    forms = [PHASES[name].reply.model_json_schema() for name in used]
    digest = hashlib.sha256(json.dumps([prompts, forms], sort_keys=True).encode()).hexdigest()
    return f"{PROTOCOL}-{digest[:12]}"


def draft_version(members: Iterable[Member]) -> str:
    """The version of all that these members' drafts depend on."""
    has_tools = any(it.tools for it in members)
    return protocol_version(("research", "analyze") if has_tools else ("analyze",))
