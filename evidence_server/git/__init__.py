"""Running git: the process, the repository, the private directory and the reader of objects."""
