import numpy as np
import pytest


@pytest.fixture
def nothing_is_small(monkeypatch):
    """Files of any size stay on disk, and are written in many parts."""
    for module in ("reader", "source", "formats.tiff.decode"):
        monkeypatch.setattr(f"fewlux.io.{module}.VALUES_AT_ONCE", 100)
    for name in ("tiff.segments.TILE_SIDE", "tiff.segments.LEAST_BLOCK", "zarr_store.CHUNK_SIDE"):
        monkeypatch.setattr(f"fewlux.io.formats.{name}", 32)
    monkeypatch.setattr("fewlux.io.formats.zarr_store.LEAST_BLOCK", 300)


@pytest.fixture
def noise():
    """Makes arrays that use every bit of their type."""

    def make(shape, dtype="uint8"):
        random = np.random.default_rng(0)
        if np.dtype(dtype).kind == "f":
            return (100 * random.standard_normal(shape)).astype(dtype)
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)

    return make
