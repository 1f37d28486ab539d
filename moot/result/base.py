"""The base of every part of a result."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Reads as `record.field` or `record["field"]`, as it does in a graph's state."""

    model_config = ConfigDict(defer_build=True)

    def __getitem__(self, field: str) -> Any:
        return getattr(self, field)
