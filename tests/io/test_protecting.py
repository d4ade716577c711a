"""Something appears at an output's place while the output is being made."""

import errno
import os
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fewlux import InputError
from fewlux.core.files import protecting, replacing
from fewlux.core.lazy import LazyArray
from fewlux.io import Picture, read, write, writing
from fewlux.io.writer import write_lazily

NEARBY = {
    "a.tif": "a-new.tif",
    "a.ome.tif": "a-new.ome.tif",
    "a.mkv": "a-new.mkv",
    "a.zarr": "a-new.zarr",
    "frames": "frames-new",
}


@pytest.fixture
def clip(noise):
    return Picture(noise((3, 8, 9)), "tyx")


def intrude(name, kind):
    """Put something at `name`, and return the file that must survive."""
    mine = Path(name, "frame_0001.png") if kind == "folder" else Path(name)
    mine.parent.mkdir(exist_ok=True)
    if kind == "link":
        Path("elsewhere").touch()
        mine.symlink_to("elsewhere")
    mine.write_text("mine")
    return mine


@pytest.mark.parametrize("name", NEARBY)
@pytest.mark.parametrize("kind", ["file", "folder", "link"])
@pytest.mark.parametrize("when", ["before writing", "before writing lazily", "while writing"])
def test_both_the_intruder_and_the_result_survive(clip, name, kind, when):
    survivors = []

    def work():
        if when == "while writing":
            with writing(name, clip) as put:
                put(clip.array)
                survivors.append(intrude(name, kind))
        survivors.append(intrude(name, kind))
        if when == "before writing":
            write(name, clip)
        write_lazily(name, clip, LazyArray.of(clip.array))

    with protecting([name]), pytest.raises(InputError, match=f"{name}: .*--force.* {NEARBY[name]}$"):
        work()
    assert survivors[0].read_text() == "mine"
    assert kind != "folder" or list(Path(name).iterdir()) == survivors
    assert_array_equal(read(NEARBY[name]).array, clip.array)
    assert not list(Path().rglob(".fewlux-*"))


@pytest.mark.parametrize("name", NEARBY)
def test_a_free_place_is_taken_and_the_protection_ends_with_its_block(clip, name):
    with protecting([Path(name).absolute()]):
        write(name, clip)
    assert_array_equal(read(name).array, clip.array)
    write(name, 255 - clip.array, axes="tyx")
    assert_array_equal(read(name).array, 255 - clip.array)
    assert [path.name for path in Path().iterdir()] == [name]


def test_a_folder_may_gain_notes_but_no_other_frames(clip):
    Path("out").mkdir()
    with protecting(["out/", "other"]):
        Path("out/notes.txt").touch()
        write("out/", clip)
        write("other", np.zeros((2, 2, 4, 4), "u1"), axes="uvyx")
        with pytest.raises(InputError, match=r"other-new$"):
            write("other", clip)
    assert_array_equal(read("out").array, clip.array)
    assert read("other").axes == "uvyx"


def test_the_nearby_name_replaces_nothing_either():
    for name in ("a.npy", "a-new.npy"):
        Path(name).write_text("mine")
    with protecting(["a.npy", "a-new2.npy"]), pytest.raises(InputError, match=r"a-new3\.npy$"):
        write("a.npy", np.eye(3))
    assert Path("a-new.npy").read_text() == "mine"


def test_a_disk_without_links_is_protected_too(monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    with protecting(["a.npy"]):
        write("a.npy", np.eye(3))
        with pytest.raises(InputError, match="--force"):
            write("a.npy", np.eye(4))
    assert (np.load("a.npy").shape, np.load("a-new.npy").shape) == ((3, 3), (4, 4))


def test_another_thread_is_bound_too():
    def work():
        with pytest.raises(InputError, match="--force"):
            write("a.npy", np.eye(3))

    Path("a.npy").write_text("mine")
    with protecting(["a.npy"]):
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    assert Path("a.npy").read_text() == "mine"


def test_a_full_disk_names_the_file_and_not_its_temporary():
    def fill():
        with replacing("a.npz") as outer, replacing(outer):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(OSError, match=rf"^cannot write a\.npz: {os.strerror(errno.ENOSPC)}$"):
        fill()
