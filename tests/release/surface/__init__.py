"""Descriptions of what is public.

A description maps each name to a list of traits, such as "optional" or "position 2". An argument
has a name of its own, like "resize(size)". Traits are worded so that gaining one breaks no caller.
"""


def losses(released, today):
    """A line for each thing that callers of `released` would miss in `today`."""
    lines = []
    for name, traits in released.items():
        if name not in today:
            lines.append(f"{name} is gone")
        else:
            lines += [f"{name} has lost: {trait}" for trait in traits if trait not in today[name]]
    for name, traits in today.items():
        owner, is_argument, _ = name.partition("(")
        if is_argument and owner in released and name not in released and "optional" not in traits:
            lines.append(f"{name} is new and required")
    return lines
