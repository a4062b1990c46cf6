"""Compact reading: which parts of a set of chunks a reader gains nothing from seeing again, and what stands for them.

`repeats`, `moves` and `media` each find one kind of fold. `compaction` gathers them, and shows a chunk with its folds.
"""
