"""All that it takes to go on with a run: the state of its device and of the user's functions."""
