"""What both sets of tools share: from a call's arguments to one bounded page of text."""
