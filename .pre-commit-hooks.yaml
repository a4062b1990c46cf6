- id: draft-commit-message
  name: Draft the commit message
  description: Have Copilot draft the message of a commit that has none yet. It never fails the commit.
  entry: evidence prepare-commit-msg
  language: python
  stages: [prepare-commit-msg]
  # The hook always passes, and pre-commit would otherwise hide why there is no draft.
  verbose: true
  # A configuration's top-level `files` or `exclude` can filter out the message's file, and that would skip the hook.
  always_run: true
  # The first release that knows the stage `pre-commit`, which the documented configuration names.
  minimum_pre_commit_version: "3.2.0"
