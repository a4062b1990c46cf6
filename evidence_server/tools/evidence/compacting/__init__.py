"""Compact reading: which parts of a set of chunks a reader gains nothing from seeing again, and what stands for them.

`folds` is the way in, and shows a chunk with its folds. `repeats`, `moves` and `media` each find one kind in the text
of `passages`, and `finding` gathers them.
"""
