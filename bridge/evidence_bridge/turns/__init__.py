"""One locked-down Copilot turn, on the real runtime."""
