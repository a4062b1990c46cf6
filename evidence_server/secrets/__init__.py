"""Finding secret values in text, and showing a label in the place of each."""
