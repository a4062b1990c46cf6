"""Capturing from a patch file, in the forms that tools print and people save."""
