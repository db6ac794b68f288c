"""The full report, as data, text and a page; and pictures of runs and of graphs."""
