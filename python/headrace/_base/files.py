"""Reading and writing whole files. A failure to write leaves the old file as it was."""

import contextlib
import errno
import fcntl
import os
import secrets
import shutil
import stat

# With these, a file may be writable though it cannot be replaced: its folder is not writable, or it
# is mounted on its own, as containers do.
_NOT_REPLACEABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)

Path = str | os.PathLike[str]


def _follow_links(path: str) -> str:
    """Stops at a link in /proc, which stands for an open file and not for a name."""
    while True:
        folder = os.path.realpath(os.path.dirname(path))
        path = os.path.join(folder, os.path.basename(path))
        if path.startswith("/proc/") or not os.path.islink(path):
            return path
        path = os.path.join(folder, os.readlink(path))


def _write_in_place(path: str, data: bytes) -> None:
    # Opening a standard stream again would empty a file that it is redirected to.
    own = os.path.realpath("/proc/self/fd")
    stream = {f"{own}/1": 1, f"{own}/2": 2}.get(path)
    with open(stream or path, "wb", closefd=stream is None) as file:
        if stream is None and stat.S_ISFIFO(os.fstat(file.fileno()).st_mode):
            fcntl.flock(file, fcntl.LOCK_EX)  # a pipe would mix two long writes
        file.write(data)


def _copy_access(source: str, old: os.stat_result, target: str) -> None:
    """As far as this user and this file system allow."""
    with contextlib.suppress(OSError):
        os.chown(target, -1, old.st_gid)
    with contextlib.suppress(OSError):
        shutil.copystat(source, target)  # the mode, and any access control list
        os.utime(target)
    with contextlib.suppress(OSError):
        os.chown(target, old.st_uid, -1)


def _replace(path: str, old: os.stat_result | None, data: bytes) -> None:
    temporary = os.path.join(os.path.dirname(path), f".headrace-{secrets.token_hex(8)}.tmp")
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        with open(os.open(temporary, flags, 0o600 if old else 0o666), "wb") as file:
            file.write(data)
            file.flush()
            if old:
                _copy_access(path, old, temporary)
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)


def _write(path: str, data: bytes) -> None:
    try:
        old = os.stat(path)  # which also refuses a loop of links
    except FileNotFoundError:
        old = None
    path = _follow_links(path)
    if path.startswith("/proc/") or (old and not stat.S_ISREG(old.st_mode)):
        _write_in_place(path, data)
        return
    try:
        _replace(path, old, data)
    except OSError as error:
        if not old or error.errno not in _NOT_REPLACEABLE:
            raise
        _write_in_place(path, data)


def write_whole(path: Path, data: bytes) -> None:
    """Replaces a file in one step, so that a reader or a killed process never meets half of it.

    Links are followed, and the file keeps its mode and owner. A FIFO, a device, or a file that
    cannot be replaced is written in place.
    """
    name = os.fsdecode(path)
    try:
        _write(name, data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None


def read_at_most(path: Path, most: int, what: str) -> bytes:
    """Refuses a larger file without reading it. `what` names the file's kind."""
    with open(path, "rb") as file:
        data = b"" if (size := os.fstat(file.fileno()).st_size) > most else file.read(size + 1)
        if len(data) > size:  # a pipe or a device, which tells no size
            data += file.read(most)
    if max(size, len(data)) > most:
        raise ValueError(f"it is over the limit of {most >> 20} MiB for {what}")
    return data
