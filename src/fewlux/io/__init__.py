"""Files to arrays with their axes and metadata, and back."""

from fewlux.io.formats.table import result_extension
from fewlux.io.losing import losses
from fewlux.io.metadata import Axis, Channel, Metadata, Spectrum
from fewlux.io.picture import Picture
from fewlux.io.reader import list_images, open_source, read
from fewlux.io.rescaling import rescaled
from fewlux.io.snapshots import read_snapshots
from fewlux.io.source import Source, outline_of
from fewlux.io.viewing.preview import for_viewing
from fewlux.io.writer import check_writable, write, writing

__all__ = [
    "Axis",
    "Channel",
    "Metadata",
    "Picture",
    "Source",
    "Spectrum",
    "check_writable",
    "for_viewing",
    "list_images",
    "losses",
    "open_source",
    "outline_of",
    "read",
    "read_snapshots",
    "rescaled",
    "result_extension",
    "write",
    "writing",
]
