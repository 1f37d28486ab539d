"""Refuses a new run whose panel is not fit to answer it, before anything is paid for."""

from moot.errors import PanelError
from moot.panel import Panel, Roster
from moot.prompts.version import protocol_version


def check_pairing(roster: Roster) -> None:
    if not (isinstance(roster, Panel) and roster.calibration):
        return
    if roster.calibration.prompts != protocol_version(("analyze",)):
        raise PanelError(
            "The calibration was fitted with another version of moot's prompts, so its chances "
            "may not hold. Run `moot calibrate` again."
        )
