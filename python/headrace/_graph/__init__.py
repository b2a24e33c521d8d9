"""Defining a graph: its nodes, the operators' descriptors, and the calls that make nodes.

Released pickles look for `Node` and `Edge` here.
"""

from .nodes import (
    CALLBACK,
    DEVICES,
    PLACEMENTS,
    TRANSFER,
    Argument,
    Edge,
    Node,
    add,
    count_outputs,
    default_device,
    lower,
    scopes,
    with_ancestors,
)

__all__ = [
    "CALLBACK",
    "DEVICES",
    "PLACEMENTS",
    "TRANSFER",
    "Argument",
    "Edge",
    "Node",
    "add",
    "count_outputs",
    "default_device",
    "lower",
    "scopes",
    "with_ancestors",
]
