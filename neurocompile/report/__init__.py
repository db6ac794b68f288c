"""Pictures of runs and of graphs."""
