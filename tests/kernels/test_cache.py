"""The cache of compiled kernels only ever saves time."""

import runpy
import sys
import tempfile
from pathlib import Path

import numba
import pytest

from fewlux.kernels.compile import kernel

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs permissions")


def answer_and_hits():
    """From a kernel that is defined anew, as in another process."""
    ask = kernel(runpy.run_path(str(Path("module.py").resolve()), run_name="__main__")["ask"])
    return ask(), len(ask.stats.cache_hits)


@pytest.fixture(autouse=True)
def module(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    Path("module.py").write_text("def ask():\n    return 42\n")


@pytest.fixture
def read_only(monkeypatch, tmp_path):
    """Neither of Numba's own folders can be made."""
    Path("__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_cache_is_made_again(ending):
    answer_and_hits()
    (file,) = Path("__pycache__").glob(f"*.{ending}")
    file.write_bytes(file.read_bytes()[:40])
    assert [answer_and_hits(), answer_and_hits()] == [(42, 0), (42, 1)]


def test_a_cache_that_cannot_be_written_stops_nothing():
    answer_and_hits()
    for file in list(Path("__pycache__").glob("*.nb?")):
        file.unlink()
        file.mkdir()
    assert answer_and_hits() == (42, 0)


def test_a_read_only_install_caches_in_a_folder_that_is_private_or_not_at_all(read_only):
    assert [answer_and_hits(), answer_and_hits()] == [(42, 0), (42, 1)]
    (folder,) = Path().glob("fewlux-kernels-*")
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    assert answer_and_hits() == (42, 0)
