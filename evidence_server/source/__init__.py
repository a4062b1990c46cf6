"""The code round a change, for a stage: three tools over git objects, and the repository's conventions."""
