"""What the rest shares: handing results to callers, timing, and whole files."""
