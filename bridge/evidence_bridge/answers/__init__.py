"""The tools through which a model answers, and the judging of each step's calls. Text is never searched."""
