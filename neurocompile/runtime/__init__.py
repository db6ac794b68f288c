"""Compiling and running: programs, steppers, results, and the host beside a target."""
