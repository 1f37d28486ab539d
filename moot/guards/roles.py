"""Keeps members in their roles, by what a reply declares and by what its text does."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from moot.panel import Member
from moot.protocol.equality import fold

Detector = Callable[[str], bool]

_FENCED_BLOCK = re.compile(r"^[ \t]*(```|~~~)[ \t]*(\S*).*?(?:^[ \t]*\1|\Z)", re.M | re.S)
_NOT_CODE = {"text", "txt", "plaintext", "ascii", "markdown", "md", "mermaid"}
_CODE_LINE = re.compile(r"[;{}]\s*$|\w\(.*\)|^\s*(?:import|def|class|SELECT)\s|\w\s=\s\S", re.M)


def writes_code(text: str) -> bool:
    """Whether there is a code block. A designer's sketch in a bare fence is not one."""
    return any(
        block[2].lower() not in _NOT_CODE if block[2] else _CODE_LINE.search(block[0])
        for block in _FENCED_BLOCK.finditer(text)
    )


DETECTORS: Mapping[str, Detector] = {"write_code": writes_code}


def _action_key(action: str) -> str:
    return fold(action.replace("_", " ").replace("-", " "))


def is_restricted(member: Member) -> bool:
    return bool(member.allowed_actions or member.forbidden_actions)


def may(member: Member, action: str) -> bool:
    allowed = set(map(_action_key, member.allowed_actions))
    forbidden = set(map(_action_key, member.forbidden_actions))
    return _action_key(action) not in forbidden and (not allowed or _action_key(action) in allowed)


def bounds(member: Member) -> str:
    """A member's role limits, to follow "You" or "Your colleague" in a prompt."""
    allowed = member.allowed_actions and f"may only: {', '.join(member.allowed_actions)}"
    forbidden = member.forbidden_actions and f"may not: {', '.join(member.forbidden_actions)}"
    return "; and ".join(part for part in (allowed, forbidden) if part)


def violation(
    member: Member, reply: Mapping[str, Any], detectors: Mapping[str, Detector]
) -> str | None:
    """How this reply is out of role, if code can tell."""
    if not is_restricted(member):
        return None
    if (declared := reply.get("action")) and not may(member, declared):
        return f"declared `{declared}`, which is outside its role"
    # A list of allowed actions may name coding in its own words, so only a ban arms a detector.
    banned = set(map(_action_key, member.forbidden_actions))
    text = reply.get("main_response") or reply.get("critique") or ""
    for action, detects in {**DETECTORS, **detectors}.items():
        if _action_key(action) in banned and detects(text):
            return f"did `{action}`, which is outside its role"
    return None
