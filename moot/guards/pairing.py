"""Refuses a new run whose panel is not fit to answer it, before anything is paid for."""

from moot.errors import InputError, PanelError
from moot.guards.tools import check_tools
from moot.panel import Panel, Roster
from moot.prompts.version import draft_version


def check_pairing(roster: Roster, is_typed: bool = False) -> None:
    check_tools(roster)
    if not isinstance(roster, Panel):
        if is_typed:
            raise InputError(
                "A workflow gives no typed answer. Leave the type out, or ask a panel."
            )
        return
    if roster.calibration and roster.calibration.prompts != draft_version(roster.members):
        raise PanelError(
            "The calibration was fitted with another version of moot's prompts, so its chances "
            "may not hold. Run `moot calibrate` again."
        )
    if is_typed and (roster.calibration or roster.debate):
        raise InputError(
            "A typed answer is chosen by the median or by its fields, so "
            f"{'a calibration' if roster.calibration else 'a debate'} can't choose it. "
            "Leave out one of the two."
        )
