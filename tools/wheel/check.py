"""Checks a finished wheel's tag and size, and that it has a licence for each library in it."""

import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

TAG = "manylinux_2_28"
MOST_BYTES = 15_000_000
# The shared libraries that may be bundled, and the folders of their licences. None is under the
# GPL. Read a library's licence before adding it here and to NOTICE.
SHARED = {
    "libjpeg": "libjpeg-turbo",
    "libpng16": "libpng",
    "libwebp": "libwebp-base",
    "libwebpdemux": "libwebp-base",
    "libsharpyuv": "libwebp-base",
    "libtiff": "libtiff",
    "libdeflate": "libdeflate",
    "libLerc": "lerc",
    "liblzma": "liblzma",
    "libzstd": "zstd",
    "libopenjp2": "openjpeg",
    "libexpat": "libexpat",
    "libsodium": "libsodium",
    "liblz4": "lz4-c",
}
COMPILED_IN = {"jansson", "yyjson", "flac", "random123", "libcurl"}


def objections(wheel: Path) -> Iterator[str]:
    if not re.search(rf"-cp311-abi3-.*{TAG}_", wheel.name):
        yield f"auditwheel did not give it the tag {TAG}"
    if wheel.stat().st_size > MOST_BYTES:
        yield f"it is over {MOST_BYTES:,} bytes"
    with zipfile.ZipFile(wheel) as archive:
        names = "\n".join(archive.namelist())
    bundled = set(re.findall(r"^headrace\.libs/(\w+)", names, re.MULTILINE))
    licensed = set(re.findall(r"\.dist-info/licenses/(.+?)/.", names))
    for library in sorted(bundled - SHARED.keys()):
        yield f"it has {library}, which is not among the libraries that may be bundled"
    needed = COMPILED_IN | {SHARED[library] for library in bundled & SHARED.keys()}
    for package in sorted(needed - licensed):
        yield f"it lacks the licence of {package}"


if __name__ == "__main__":
    path = Path(sys.argv[1])
    print(f"{path}: {path.stat().st_size:,} bytes")
    sys.exit("\n".join(objections(path)) or None)
