"""Ready-made networks and signals, built on the Model builder alone."""
