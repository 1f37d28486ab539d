"""Panels as data: members, limits, files and presets."""

from moot.panel.limits import Limits
from moot.panel.members import Member, UsesModel, model_name
from moot.panel.overrides import Overrides
from moot.panel.panel import MAX_MEMBERS, Panel, Roster

__all__ = [
    "MAX_MEMBERS",
    "Limits",
    "Member",
    "Overrides",
    "Panel",
    "Roster",
    "UsesModel",
    "model_name",
]
