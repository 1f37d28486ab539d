"""A result in words: for the terminal, and as a decision record."""

from moot.record.markdown import to_markdown
from moot.record.words import cost, counted, drawn_on, how, reasons, sections, trust

__all__ = ["cost", "counted", "drawn_on", "how", "reasons", "sections", "to_markdown", "trust"]
