"""A drop-in for `nengo.Simulator`."""
