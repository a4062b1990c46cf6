"""The bridge's subcommands of `evidence`, which finds them through entry points."""
