"""The evidence tools: list, read and search over one capture, and the ledger of what they delivered."""
