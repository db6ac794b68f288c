"""Grids of parameters, seeds and targets, run on Dask."""
