import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from skimage import data

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
    monkeypatch.setattr("fewlux.tasks.statistics.BLOCK_VALUES", 64 * 64)


@pytest.fixture(scope="session")
def colour():
    """96x112 of a face, as uint8."""
    return data.astronaut()[60:252:2, 120:344:2].copy()


@pytest.fixture(scope="session")
def grey():
    """96x112 of a man with a camera, as uint8."""
    return data.camera()[80:272:2, 150:374:2].copy()


@pytest.fixture(scope="session")
def score():
    """PSNR at peak 255."""
    return lambda truth, estimate: -10 * np.log10(np.mean((truth / 255 - estimate / 255.0) ** 2))


@pytest.fixture(scope="session")
def sampled():
    """A seeded mask of a shape and a rate."""
    return lambda shape, rate: np.random.default_rng(0).random(shape) < rate
