"""Capturing from a git repository: comparing its commits, its index or its files on disk."""
