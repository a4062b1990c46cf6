"""Posts a saved review on a pull or merge request, and reads people's dismissals there."""
