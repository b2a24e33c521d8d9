"""Checks that includes point only down the layers that docs/architecture.md lists."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    "base",
    "device",
    "tensor",
    "runtime",
    "kernels",
    "storage",
    "dataset",
    "formats",
    "codecs",
    "op",
    "ops",
    "graph",
    "plan",
    "exec",
    "api",
    "saving",
]


def objection(source: Path, header: str) -> str | None:
    if not source.is_relative_to(ROOT / "src"):
        is_own = (source.parent / header).exists()
        return None if is_own else "only the public header may be used here"
    layer, target = source.relative_to(ROOT / "src").parts[0], header.partition("/")[0]
    if target not in LAYERS or LAYERS.index(target) > LAYERS.index(layer):
        return f"it is not in a layer below {layer}"
    if target == "ops" and layer != "ops":
        return f"{layer} must know no operator"
    return None


def main() -> int:
    objections = [
        f"{source.relative_to(ROOT)} includes {header}, but {reason}"
        for folder in ("src", "python/extension", "backends", "examples")
        for source in sorted((ROOT / folder).rglob("*"))
        if source.suffix in (".c", ".h", ".cu")
        for header in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE)
        if (reason := objection(source, header))
    ]
    print("\n".join(objections) or "The layers are in order.")
    return bool(objections)


if __name__ == "__main__":
    sys.exit(main())
