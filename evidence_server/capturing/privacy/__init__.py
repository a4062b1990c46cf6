"""Keeping excluded paths and credential files out of a capture."""
