"""Pure functions from graph to graph, each in the file of its name.

`pipeline` lists them in order, and `shared` holds what they are built from.
"""
