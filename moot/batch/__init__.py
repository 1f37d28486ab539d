"""One run for each row of a table, and the same table back with the decisions."""
