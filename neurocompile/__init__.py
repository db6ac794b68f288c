"""A compiler for neuromorphic models."""
