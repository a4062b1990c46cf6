"""Compact reading: which parts of a set of chunks a reader gains nothing from seeing again, and what stands for them.

`finder` is the way in. It gathers what `repeats`, `reformats`, `moves` and `media` each find in the text of
`passages`, and `folds` shows a chunk with them.
"""
