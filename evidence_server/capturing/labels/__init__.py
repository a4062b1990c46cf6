"""The labels of a changed file: whether it is generated, a Git LFS pointer, a link or a submodule."""
