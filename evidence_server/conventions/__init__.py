"""A repository's instructions, templates and history, as the base commit has them."""
