"""Checks the layers that docs/architecture.md describes, and the size of their folders."""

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
    "decoding",
    "replay",
    "streaming",
    "ops",
    "graph",
    "plan",
    "exec",
    "api",
    "saving",
]
MOST_LOOSE_FILES = 25
# These layers work on any operator, so they may not see a kernel family's jobs or a file format.
GENERIC = ("op", "graph", "plan", "exec")
PARTICULAR = re.compile(r"kernels/\w+/|codecs/|formats/|decoding/|replay/|streaming/")


def objection(source: Path, header: str) -> str | None:
    if not source.is_relative_to(ROOT / "src"):
        is_own = (source.parent / header).exists()
        if source.is_relative_to(ROOT / "media"):
            is_shared = re.fullmatch(r"codecs/\w+/\w*interface\.h", header)
            return None if is_own or is_shared else "the media module sees only its interfaces"
        return None if is_own else "only the public header may be used here"
    layer, target = source.relative_to(ROOT / "src").parts[0], header.partition("/")[0]
    if layer not in LAYERS:
        return f"{layer} is not a layer"
    if target not in LAYERS or LAYERS.index(target) > LAYERS.index(layer):
        return f"it is not in a layer below {layer}"
    if target == "ops" and layer != "ops":
        return f"{layer} must know no operator"
    if layer in GENERIC and PARTICULAR.match(header):
        return f"{layer} must know no particular job or format"
    return None


def main() -> int:
    objections = [
        f"{source.relative_to(ROOT)} includes {header}, but {reason}"
        for folder in ("src", "python/extension", "backends", "examples", "media")
        for source in sorted((ROOT / folder).rglob("*"))
        if source.suffix in (".c", ".h", ".cu")
        for header in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE)
        if (reason := objection(source, header))
    ]
    objections += [
        f"{folder.relative_to(ROOT)} has {count} loose files; the most is {MOST_LOOSE_FILES}"
        for folder in sorted((ROOT / "src").rglob("*"))
        if (count := sum(path.is_file() for path in folder.glob("*"))) > MOST_LOOSE_FILES
    ]
    print("\n".join(objections) or "The layers are in order.")
    return bool(objections)


if __name__ == "__main__":
    sys.exit(main())
