"""Matching what a person or a model typed, such as a path, a glob or an `--exclude` pattern, with listed paths."""
