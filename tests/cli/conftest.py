import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.data import astronaut

from fewlux.cli import main


@pytest.fixture
def run(capfd):
    """Runs a command line that must succeed in silence on stderr, and returns what it printed."""

    def command(line, *names):
        status = main([*line.split(), *names])
        out, err = capfd.readouterr()
        assert (status, err) == (0, "")
        return out

    return command


@pytest.fixture
def refused(capfd):
    """Runs a command line that must fail in one line and change no file, and returns that line."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def command(line, *names):
        before = contents()
        status = main([*line.split(), *names])
        out, err = capfd.readouterr()
        assert (status, out, err.count(os.linesep)) == (2, "", 1), err
        assert contents() == before
        return err

    return command


@pytest.fixture
def no_work(monkeypatch):
    """Fails the test if any task begins."""
    monkeypatch.setattr("fewlux.tiling.task.TiledTask.survey", lambda *_: pytest.fail("the work began"))


@pytest.fixture(scope="session")
def photograph():
    """48x64 in colour, with no black pixel."""
    return np.maximum(astronaut()[80:176:2, 160:288:2], 1)


@pytest.fixture
def known(photograph):
    """A mask of 40 %, left with its image as known.png, samples.png and truth.png."""
    mask = np.random.default_rng(0).random(photograph.shape[:2]) < 0.4
    Image.fromarray(photograph).save("truth.png")
    Image.fromarray(photograph * mask[..., None]).save("samples.png")
    Image.fromarray(mask).save("known.png")
    return mask
