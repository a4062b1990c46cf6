"""The two read-only stages: publication and review."""
