"""The Brian2 target."""
