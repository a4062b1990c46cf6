"""Showing a saved review on a pull or merge request, and reading people's dismissals there."""
