"""A pull or merge request on a forge: its comments, people's dismissals there, and the review that it remembers."""
