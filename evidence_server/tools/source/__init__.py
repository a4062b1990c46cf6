"""The source tools, which let a stage list, read and search the whole repository as a capture pins it."""
