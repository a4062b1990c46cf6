"""Patch files, as tools print them and people save them."""
