"""Writes a stage's result in each output format.

`content` decides what is said of a review; each format only lays it out.
"""
