"""The graph that every model becomes: its parts, its verifier, its text form and its file."""
