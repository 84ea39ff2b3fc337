"""What every reader needs of a file before it parses it."""

import codecs
from pathlib import Path

from lightstudio.errors import InputError, unreadable


def head_of(path: Path, size: int = 4096) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: this is not a plain file: name one")
        with path.open("rb") as file:
            head = file.read(size)
    except OSError as error:
        raise unreadable(path, error) from None
    if not head:
        raise InputError(f"{path}: the file is empty: save it again")
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{path}: this is a Git LFS pointer, not the file: run `git lfs pull`")
    return head


def version_of(path: Path) -> tuple[int, ...] | None:
    """What changes when a file is saved. None where there is no file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def as_utf8(code: bytes) -> bytes:
    """Source code, without what Windows editors do to it."""
    if codec := utf16_of(code):
        return code.decode(codec, "replace").encode()
    return code.removeprefix(codecs.BOM_UTF8)


def utf16_of(data: bytes) -> str | None:
    """The codec of text that is UTF-16, with or without its byte order mark."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-16-be" if data[:1] == b"\0" else "utf-16-le" if data[1:2] == b"\0" else None
