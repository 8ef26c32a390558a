"""Space set aside beside the alarm log, for the changes that a full disk will not let it take."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from struct import Struct

import msgspec

FILE_NAME = "alarms.rescue"
# Some thousands of alarms.
SIZE = 1 << 20
# The content's length and its checksum.
_HEAD = Struct("<II")


class Rescued(msgspec.Struct):
    """Rows of the log's tables, by column."""

    assets: list[str] = []
    alarms: list[dict[str, str | float | int | None]] = []

    def __bool__(self) -> bool:
        return bool(self.assets or self.alarms)


def read_rescued(folder: Path) -> Rescued:
    with suppress(FileNotFoundError):
        stored = (folder / FILE_NAME).read_bytes().ljust(_HEAD.size, b"\0")
        length, checksum = _HEAD.unpack_from(stored)
        if (content := stored[_HEAD.size :][:length]) and zlib.crc32(content) == checksum:
            return msgspec.json.decode(content, type=Rescued)
    return Rescued()


def write_rescued(folder: Path, rescued: Rescued) -> bool:
    """Over the old content, so that it needs no new space. Returns whether it was written."""
    content = msgspec.json.encode(rescued)
    try:
        (path := folder / FILE_NAME).touch()
        with path.open("r+b") as stream:
            stream.write(_HEAD.pack(len(content), zlib.crc32(content)) + content)
            stream.flush()
            os.fsync(stream.fileno())
            with suppress(OSError):
                os.posix_fallocate(stream.fileno(), 0, SIZE)
    except OSError:
        return False
    return True
