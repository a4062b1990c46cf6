"""The three tools: from a call's arguments to one bounded page of text."""
