"""Reads an input's data from a file or from pandas.

`files` chooses a reader: `arrays`, or `text`. Text becomes a `sheet` of cells, `columns` finds its
header, and then `plain` or `streams` picks out the times and the values.
"""
