"""Checks today's build against what each release did. docs/development.md has the rules."""
