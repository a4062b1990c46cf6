"""A stage result in each output format."""
