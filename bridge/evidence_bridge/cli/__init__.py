"""The subcommands that attach to `evidence` through its entry point."""
