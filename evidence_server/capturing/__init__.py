"""From git or a patch file to a stored capture."""
