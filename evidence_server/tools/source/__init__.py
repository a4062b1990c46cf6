"""The code round a change, for a stage: three tools over the git objects that a capture pins."""
