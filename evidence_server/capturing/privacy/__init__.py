"""Keeping excluded paths, credential files and private keys out of a capture."""
