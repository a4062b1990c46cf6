"""A review's findings as one record each, and the pure functions that change them. No SDK, no git, no file."""
