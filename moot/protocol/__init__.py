"""The rules of a deliberation: pure, with no I/O."""
