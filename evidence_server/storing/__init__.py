"""Writing captures to disk, and the only way to read them back."""
