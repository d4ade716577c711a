"""Whether a video file is as long as it says. FFmpeg reads what is there and does not complain."""

import os
from pathlib import Path
from typing import BinaryIO

MATROSKA = b"\x1a\x45\xdf\xa3"


def is_cut_short(path: Path) -> bool:
    """Whether a Matroska or MP4 file ends before the size that its headers give."""
    with path.open("rb") as file:
        start, size = file.read(8), path.stat().st_size
        file.seek(0)
        if start[:4] == MATROSKA:
            return _matroska_end(file) > size
        return start[4:] == b"ftyp" and _mp4_end(file, size) > size


def _matroska_end(file: BinaryIO) -> int:
    """The end of the segment that follows the header. Each has a 4-byte name and a size of 1 to 8 bytes."""
    for _ in range(2):
        first = file.read(5)[4:]
        width = 9 - int.from_bytes(first).bit_length()
        all_ones = 2 ** (7 * width) - 1
        length = int.from_bytes(first + file.read(width - 1)) & all_ones
        # A live recording leaves its size unknown.
        if length == all_ones or width > 8:
            return 0
        file.seek(length, os.SEEK_CUR)
    return file.tell()


def _mp4_end(file: BinaryIO, size: int) -> int:
    """The end of the last box. A length of 1 is followed by a longer one, and 0 means all the rest."""
    end = 0
    while end + 8 <= size:
        file.seek(end)
        header = file.read(16)
        length = int.from_bytes(header[:4])
        # Some cameras append data of their own, which is no box.
        if not length or not header[4:8].isalnum():
            break
        end += max(8, int.from_bytes(header[8:]) if length == 1 else length)
    return end
