"""What draft and review share: the runner, the conversation, the contracts and the result. And the draft."""
