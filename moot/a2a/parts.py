"""Which parts of a panel run elsewhere, as MOOT_PARTS says, and the keys that reach them."""

import re
from typing import Any, TypeVar

from moot import settings
from moot.errors import InputError
from moot.panel import Member, Roster, UsesModel

SAFEGUARD = "safeguard"
PARTS_KEY = "MOOT_PARTS_KEY"
GUARD_KEY = "MOOT_GUARD_KEY"

R = TypeVar("R", bound=Roster)


def is_remote(model: Any) -> bool:
    return isinstance(model, str) and model.startswith("a2a:")


def remote_parts() -> dict[str, str]:
    """By part, its `a2a:<url>`."""
    listed = settings.parts()
    # A name may hold spaces, but a URL ends at the first space or comma.
    entry = re.compile(r"([^=,\s][^=,]*?)\s*=\s*(?:a2a:)?(https?://[^\s,]+)")
    if entry.sub("", listed).replace(",", "").strip():
        raise InputError("Write MOOT_PARTS as `safeguard=URL,processor=URL,critic=URL`.")
    return {name: UsesModel(model=f"a2a:{url}").model for name, url in entry.findall(listed)}


def with_parts(rosters: dict[str, R], split: str) -> dict[str, R]:
    """Seats the parts of `split` at their addresses. The safeguard serves all without a guard."""
    roster = rosters[split]
    parts, names = remote_parts(), [SAFEGUARD, *(member.name for member in roster.members)]
    if unknown := [name for name in parts if name not in names]:
        raise InputError(
            f"MOOT_PARTS names `{unknown[0]}`, but the parts of `{roster.name}` are: "
            f"{', '.join(names)}. Correct it, or name its panel with the first --panel."
        )
    members = tuple(
        member.model_copy(update=dict(_at(parts[member.name], PARTS_KEY)))
        if member.name in parts
        else member
        for member in roster.members
    )
    guard = parts.get(SAFEGUARD)
    return {
        name: it.model_copy(update={"guard": it.guard or guard}) for name, it in rosters.items()
    } | {split: roster.model_copy(update={"members": members, "guard": guard or roster.guard})}


def guard_member(guard: str) -> Member:
    """A remote guard, described as the call path describes whatever it calls."""
    variable = PARTS_KEY if guard == remote_parts().get(SAFEGUARD) else GUARD_KEY
    return Member(name=SAFEGUARD, role="Guard", **dict(_at(guard, variable)))


def _at(model: str, key_variable: str) -> UsesModel:
    key = settings.parts_key() if key_variable == PARTS_KEY else settings.guard_key()
    return UsesModel(model=model, api_key_env=key_variable if key else None)
