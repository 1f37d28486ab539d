"""Calls other agents over A2A: as members of a panel, and as its guard."""
