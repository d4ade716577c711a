"""Files to arrays with their axes and metadata, and back."""

from fewlux.io.files import check_writable, list_images, open_source, read, write, writing
from fewlux.io.picture import Metadata, Picture
from fewlux.io.snapshots import read_snapshots
from fewlux.io.source import Source, outline_of

__all__ = [
    "Metadata",
    "Picture",
    "Source",
    "check_writable",
    "list_images",
    "open_source",
    "outline_of",
    "read",
    "read_snapshots",
    "write",
    "writing",
]
