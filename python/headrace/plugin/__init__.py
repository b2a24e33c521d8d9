"""Adapters for frameworks. Each imports its framework; nothing else does."""
