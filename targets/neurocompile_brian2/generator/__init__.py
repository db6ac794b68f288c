"""Turns a list of stages into C++. It runs in a process of its own, as Brian2's state is global."""
