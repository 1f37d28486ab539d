"""Errors meant to be read: each message names the cause and the fix."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from moot.result import Estimate


class MootError(Exception):
    """Something went wrong that the message explains, so no traceback is needed."""


class InputError(MootError, ValueError):
    """The caller's question, file or setting can't be used."""


class PanelError(InputError):
    """A panel or workflow is not valid."""


class OverBudgetError(InputError):
    """The work is expected to cost more than its cap, so none of it was begun."""

    def __init__(self, estimate: "Estimate") -> None:
        self.estimate = estimate
        self.enough = math.ceil(estimate.cost * 150) / 100
        """A cap that leaves room for an estimate's error."""
        super().__init__(
            f"{estimate.as_text()} Nothing was sent. To go on, raise it: --max-cost {self.enough:g}"
        )


class CapReachedError(MootError):
    """A job of many runs has too little left for the next."""

    def __init__(self, max_cost: float, spent: float) -> None:
        super().__init__(
            f"Stopped at the cap: ${spent:.2f} of ${max_cost:g} is spent, and the rest can't buy "
            "another run. Nothing paid for is lost. Run the same command again to go on, with a "
            "higher --max-cost if it asks for one."
        )


class MaxCostError(MootError):
    """With `stop_at_max_cost`: the run can't go on as it would with more money."""

    def __init__(self) -> None:
        super().__init__("The run needs more than its `max_cost`. Resume it with more: --max-cost")


class RunNotFoundError(InputError):
    """No stored run has this id."""


class RunConflictError(InputError):
    """The run is not in a state that allows the request."""


class SetupError(MootError):
    """A model or package can't be loaded, so trying again would not help."""


class GuardError(MootError):
    """The input guard could not load or run. The run fails rather than go unscreened."""


class StoreError(MootError):
    """The store of runs can't be read or written."""


class CallError(MootError):
    """A member gave no usable reply. If `lasting`, asking again in this run would not help."""

    def __init__(self, reason: str, *, lasting: bool = False) -> None:
        super().__init__(reason)
        self.lasting = lasting


class UnusableReplyError(CallError):
    """The model is there and answered, but not with anything that can be used."""


class BudgetError(CallError):
    """What is left of the run's dollars can't buy a whole reply."""


class PromptTooLongError(CallError):
    """The model's window is smaller than was thought. A prompt composed anew will be shorter."""


class DocumentsTooLongError(CallError):
    """The attachments don't fit the model's context, which has `room` for so many bytes of them."""

    def __init__(self, room: int) -> None:
        super().__init__("The attachments do not fit this model's context.")
        self.room = room


def missing_extra(what: str, extra: str) -> SetupError:
    """The error for a feature whose optional packages are not installed."""
    return SetupError(
        f"{what} needs the `{extra}` extra. In moot's folder, run: pip install '.[{extra}]'"
    )
