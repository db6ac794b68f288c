"""The ideal and reference targets, and the flat form of a circuit that they run."""
