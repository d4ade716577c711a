"""TIFF: stills and stacks, in strips or tiles, plain or in the dialects of ImageJ, OME and GeoTIFF."""

from fewlux.io.formats.tiff.decode import open_source
from fewlux.io.formats.tiff.encode import kept, prepare, rescaled, write_windows, writing

__all__ = ["kept", "open_source", "prepare", "rescaled", "write_windows", "writing"]
