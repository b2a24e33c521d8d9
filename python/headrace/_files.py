import os
from pathlib import Path


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    """A process that is killed meanwhile leaves the old file as it was."""
    temporary = Path(f"{os.fspath(path)}.{os.getpid()}.tmp")
    try:
        with open(temporary, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
