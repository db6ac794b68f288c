"""Pure functions from graph to graph, one a file. `pipeline` lists them in order."""
