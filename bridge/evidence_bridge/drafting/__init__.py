"""The draft stage: commit and pull-request text, with its message and trailers made ready for git."""
