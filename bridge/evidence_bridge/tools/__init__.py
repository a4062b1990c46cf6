"""Tool tables as Copilot SDK tools, and what of a reply arrived."""
