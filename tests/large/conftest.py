import numpy as np
import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def noise():
    return lambda shape, dtype="uint8": np.random.default_rng(0).integers(0, 120, shape).astype(dtype)


@pytest.fixture
def nothing_is_small(monkeypatch):
    """Files of any size stay on disk, and are written in many parts."""
    for module in ("reader", "source", "formats.tiff.decode"):
        monkeypatch.setattr(f"fewlux.io.{module}.VALUES_AT_ONCE", 100)
    for name in ("tiff.segments.TILE_SIDE", "tiff.segments.LEAST_BLOCK", "zarr_store.CHUNK_SIDE"):
        monkeypatch.setattr(f"fewlux.io.formats.{name}", 32)
    monkeypatch.setattr("fewlux.io.formats.zarr_store.LEAST_BLOCK", 300)


@pytest.fixture
def small_tiles(monkeypatch):
    """A small image has several tiles, and is surveyed in several blocks."""
    monkeypatch.setattr("fewlux.tiling.plan.TILE_SIDE", 48)
    monkeypatch.setattr("fewlux.tasks.tiled.overview.BLOCK_VALUES", 64 * 64)
