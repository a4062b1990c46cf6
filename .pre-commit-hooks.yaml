- id: draft-commit-message
  name: Draft the commit message
  description: Have Copilot draft the message of a commit that has none yet. It never fails the commit.
  entry: evidence prepare-commit-msg
  language: python
  stages: [prepare-commit-msg]
  # The hook always passes, and pre-commit would otherwise hide why there is no draft.
  verbose: true
  # The first release that tells a hook where the message came from.
  minimum_pre_commit_version: "2.20.0"
