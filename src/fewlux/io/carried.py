"""An image's metadata inside a measurement's file, so that what is recovered is shown as it was."""

import json
import zipfile
from typing import TYPE_CHECKING

import numpy as np

from fewlux.core.errors import InputError
from fewlux.core.files import FilePath, replacing
from fewlux.io.metadata import FROM_JSON, Metadata, to_notes, with_notes

if TYPE_CHECKING:
    from fewlux.sensing import Measurement

ENTRY = "picture_metadata.npy"


def save_measurement(path: FilePath, taken: "Measurement", metadata: Metadata) -> None:
    """As `Measurement.save`, with one more array, which `fewlux.load` passes over."""
    # The measurement holds the frame rate itself.
    notes = to_notes(metadata, FROM_JSON.keys() - {"frame_rate"})
    with replacing(path) as temporary:
        taken.save(temporary)
        with zipfile.ZipFile(temporary, "a") as archive, archive.open(ENTRY, "w") as entry:
            np.save(entry, np.frombuffer(json.dumps(notes).encode(), np.uint8))


def carried_metadata(path: FilePath) -> Metadata:
    """What `save_measurement` put in a file; for any other, nothing."""
    if not zipfile.is_zipfile(path):
        return Metadata()
    with zipfile.ZipFile(path) as archive:
        if ENTRY not in archive.namelist():
            return Metadata()
        try:
            with archive.open(ENTRY) as entry:
                return with_notes(Metadata(), json.loads(np.load(entry).tobytes()))
        except (ValueError, TypeError, LookupError, AttributeError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is damaged: its metadata cannot be read") from error
