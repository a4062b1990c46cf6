"""The Copilot runtime, and one locked-down session. Nothing here knows of stages, reviews or findings."""
