"""A result in words: for the terminal, and as a decision record."""

from moot.record.markdown import to_markdown
from moot.record.words import cost, counted, how, sections, trust

__all__ = ["cost", "counted", "how", "sections", "to_markdown", "trust"]
