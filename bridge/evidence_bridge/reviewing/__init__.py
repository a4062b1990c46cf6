"""A review: its plan, its slices, their findings, saved reviews, and the conclusion."""
