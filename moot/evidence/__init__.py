"""What a decision rests on, checked by code."""
