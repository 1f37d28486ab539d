"""What bounds a run."""

from typing import Annotated

from pydantic import Field

from moot.panel.definition import Count, Definition, Seconds


class Limits(Definition):
    decision_required_after: Count = 3
    max_turns: Count = 6
    loop_threshold: Annotated[int, Field(ge=2, strict=True)] = 2
    agreement: Annotated[float, Field(ge=0.5, le=1)] = 0.5
    call_timeout: Seconds = 600
    quorum: Count | None = None
    early_exit: bool = True
    max_calls: Count | None = None
    max_tokens: Count | None = None
    max_cost: Annotated[float, Field(gt=0)] = 5
    """In US dollars."""
    stop_at_max_cost: bool = False
    """Fail there, so as to be resumed with more, rather than conclude on fewer calls."""
    max_seconds: Seconds | None = None
    answer_words: Count | None = None
    hedge: bool = True
    max_tool_steps: Annotated[Count, Field(le=50)] = 5
    """How often a member may call tools before it drafts."""
    tool_timeout: Seconds = 60


def quorum_of(seats: int, stated: int | None = None) -> int:
    return stated or seats // 2 + 1
