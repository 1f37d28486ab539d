"""Where the runs that only measure a panel are kept."""

from contextlib import AbstractAsyncContextManager

from moot import settings
from moot.runs import Runs


def evaluation_runs() -> AbstractAsyncContextManager[Runs]:
    """The runs service on a store of its own, so that `moot runs` lists only real decisions."""
    return Runs.open(home=settings.home() / "eval")
