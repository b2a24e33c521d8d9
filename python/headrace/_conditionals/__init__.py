"""`if` on a node. rewriting.py changes a function's source to call runtime.py."""

from .converting import convert, convert_or_explain, do_not_convert

__all__ = ["convert", "convert_or_explain", "do_not_convert"]
