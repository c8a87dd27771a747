"""Private parts that every package shares."""
