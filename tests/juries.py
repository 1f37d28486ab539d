"""Juries and calibrations for tests."""

from moot import Panel
from moot.panel.calibration import Calibration
from moot.prompts.version import protocol_version
from tests.scripted import panel_of


def jury_of(*models, debate=False, **limits):
    return Panel(members=panel_of(*models).members, limits=limits, jury=True, debate=debate)


def calibration_of(members, *weights, **changes):
    """It asks the heaviest first, and scores the case that nobody is right at 0."""
    pairs = sorted(zip(members, weights, strict=True), key=lambda pair: -pair[1])
    fields = {
        "members": [it.model_dump() for it in members],
        "weights": [{"member": it.name, "weight": weight} for it, weight in pairs],
        "nobody_right": {"base": 0, "per_weight": 0, "per_split": 0},
        "prompts": protocol_version(("analyze",)),
        "questions": 200,
        "ceiling": 0.99,
    }
    return Calibration(**fields | changes)


def drafters(result):
    return [it.sender for it in result.transcript if it.type == "analysis"]
