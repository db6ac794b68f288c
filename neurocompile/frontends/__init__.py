"""The ways in: the Model builder, scripts, and files of data."""
