"""How nodes ask members and people, and report what they said."""
