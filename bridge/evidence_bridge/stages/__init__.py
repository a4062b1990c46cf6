"""What a draft and a review share: verifying, the deadline, the briefing, the budget and judging an answer."""
