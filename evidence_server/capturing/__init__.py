"""Capturing: from a git repository or a patch file to a stored capture."""
