"""The commands, tile by tile: here, on a real cluster, and after being killed."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

import fewlux
from fewlux.cli import main
from fewlux.io.finished_tiles import FinishedTiles, tile_folder

QUICK = "--method delaunay"
LINE = f"inpaint scan.tif --known known.zarr -o out.tif {QUICK}"


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as started:
        yield started


def save_scan(grey, shape):
    """Leaves scan.tif and known.zarr, and gives what inpainting them must give."""
    image = np.tile(grey, (shape[0] // 96 + 1, shape[1] // 112 + 1))[: shape[0], : shape[1]]
    known = np.random.default_rng(0).random(shape) < 0.3
    tifffile.imwrite("scan.tif", image * known, tile=(64, 64), compression="zlib")
    zarr.create_array("known.zarr", data=known, chunks=(100, 100), overwrite=True)
    return fewlux.inpaint(image, known, method="delaunay")


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.usefixtures("small_tiles", "nothing_is_small")
class TestHere:
    def test_inpaint_from_and_to_tiled_tiff(self, run, grey):
        expected = save_scan(grey, (130, 100))
        assert re.search(r"9 tiles; 29\.\d % known|9 tiles; 30\.\d % known", run(LINE))
        with tifffile.TiffFile("out.tif") as file:
            assert file.pages[0].is_tiled
            assert_array_equal(file.asarray(), expected, strict=True)
        assert files() == ["known.zarr", "out.tif", "scan.tif"]

    def test_a_missing_value_or_a_mask_saved_in_colour(self, run, colour, sampled):
        known = sampled(colour.shape[:2], 0.3)
        samples = np.maximum(colour, [1, 0, 0]).astype("u1") * known[..., None]
        zarr.create_array("a.zarr", data=samples, chunks=(40, 40, 1))
        tifffile.imwrite("holes.tif", np.dstack([~known] * 3).astype("u1") * 255, photometric="rgb")
        run(f"inpaint a.zarr --missing-value 0 -o b.zarr {QUICK}")
        run(f"inpaint a.zarr --missing holes.tif -o b.png {QUICK}")
        for name in ("b.zarr", "b.png"):
            assert_array_equal(fewlux.read(name).array, fewlux.inpaint(samples, known, method="delaunay"))

    def test_denoise_with_counts_and_a_guide(self, run, grey):
        counts = np.random.default_rng(0).integers(0, 9, grey.shape)
        np.save("counts.npy", counts)
        fewlux.write("a.zarr", grey)
        fewlux.write("guide.tif", grey // 9)
        assert "locally" in run(
            "denoise a.zarr --counts counts.npy --guides guide.tif -o b.npy --effort fast"
        )
        assert_array_equal(
            np.load("b.npy"), fewlux.denoise(grey, counts=counts, guides=grey // 9, effort="fast")
        )

    def test_upscale_shrinks_the_pixels_of_ome_zarr(self, run, grey):
        fewlux.write("a.ome.zarr", grey, metadata=fewlux.io.Metadata(pixel_size=(3, 2), unit="um"))
        fewlux.write("b.zarr", grey[:9, :9])
        run("upscale a.ome.zarr -o b.zarr --scale 2 --method bicubic --force")
        assert_array_equal(zarr.open("b.zarr")["0"][:], fewlux.upscale(grey, 2, method="bicubic"))
        assert fewlux.read("b.zarr").metadata.pixel_size == (1.5, 1)

    def test_each_volume_of_a_time_lapse_is_its_own(self, run, sampled):
        volumes = np.random.default_rng(0).integers(0, 120, (3, 2, 4, 20, 60), "u2")
        known = sampled((3, 4, 20, 60), 0.5)
        fewlux.write("a.ome.zarr", volumes, axes="tczyx")
        fewlux.write("known.tif", known, axes="tzyx")
        run(f"inpaint a.ome.zarr --known known.tif -o b.zarr {QUICK}")
        expected = [
            fewlux.inpaint(*pair, axes="czyx", method="delaunay") for pair in zip(volumes, known, strict=True)
        ]
        assert_array_equal(zarr.open("b.zarr")["0"][:], expected)

    def test_the_uncertainty_comes_tile_by_tile(self, run, grey, monkeypatch):
        monkeypatch.setattr("fewlux.pipeline.report.MOST_SHOWN_PIXELS", 40 * 40)
        monkeypatch.setattr("fewlux.pipeline.report.LONGEST_SIDE", 40)
        save_scan(grey, (60, 70))
        line = run(f"{LINE} --uncertainty sigma.tif --report page.html")
        whole = fewlux.inpaint(
            tifffile.imread("scan.tif"), zarr.load("known.zarr"), method="delaunay", full_output=True
        )
        assert_array_equal(tifffile.imread("sigma.tif"), whole.uncertainty, strict=True)
        assert "4 tiles" in line
        assert f"estimated PSNR {whole.estimated_psnr:.1f} dB" in line
        assert "rows 10 to 49, columns 15 to 54" in Path("page.html").read_text("utf-8")

    def test_layers_go_tile_by_tile_too(self, run, colour, sampled):
        fewlux.write("a.zarr", colour)
        fewlux.write("a.tif", colour)
        fewlux.write("known.png", sampled(colour.shape[:2], 0.3))
        line = f"inpaint --known known.png --nearest B {QUICK}"
        assert "tiles" in run(f"{line} a.zarr -o tiled.tif")
        assert "tiles" not in run(f"{line} a.tif -o whole.png")
        assert_array_equal(tifffile.imread("tiled.tif"), fewlux.read("whole.png").array)

    def test_a_second_job_is_kept_from_the_tiles_of_the_first(self, run, refused, grey):
        save_scan(grey, (60, 70))
        with tile_folder("out.tif"):
            assert "another job is making out.tif" in refused(LINE)
        run(LINE)
        assert files() == ["known.zarr", "out.tif", "scan.tif"]

    def test_bad_values_leave_nothing(self, refused, grey):
        save_scan(grey, (130, 100))
        np.save("grey.npy", np.indices((130, 100))[0] // 64)
        assert "grey values" in refused(LINE.replace("known.zarr", "grey.npy"))
        Path("known.zarr/c/1/0").write_bytes(b"damaged")
        assert "cannot read known.zarr: it is damaged" in refused(LINE)
        assert files() == ["grey.npy", "known.zarr", "scan.tif"]

    @pytest.mark.parametrize(
        ("change", "kept"),
        [("", 4), ("--threads 2", 4), ("--dtype float32", 0), ("--seed 1", 0), ("image", 3)],
    )
    def test_only_tiles_of_the_same_work_are_taken_up(self, run, grey, monkeypatch, capfd, change, kept):
        expected, add = save_scan(grey, (140, 140)), FinishedTiles.add

        def stop_at_the_fifth(store, *arguments):
            if len(store.stems) == 5:
                raise KeyboardInterrupt
            add(store, *arguments)

        with monkeypatch.context() as patch:
            patch.setattr(FinishedTiles, "add", stop_at_the_fifth)
            assert main(f"{LINE} --threads 1".split()) == 130
            assert "goes on from the tiles in" in capfd.readouterr().err
        assert files() == ["known.zarr", "out.tif.fewlux-tiles", "scan.tif"]
        if change == "image":
            image, known, change = tifffile.imread("scan.tif"), zarr.load("known.zarr"), ""
            image[:3, :9] = 100
            tifffile.imwrite("scan.tif", image, tile=(64, 64))
            expected = fewlux.inpaint(image, known, method="delaunay")
        assert re.findall(r"(\d) from an earlier", run(f"{LINE} {change}")) == [str(kept)] * (kept > 0)
        assert abs(tifffile.imread("out.tif") - expected.astype(float)).max() < 1


def test_memory_does_not_grow_with_the_image(run, grey, monkeypatch, nothing_is_small):
    monkeypatch.setattr("fewlux.tiling.plan.TILE_SIDE", 96)
    monkeypatch.setattr("fewlux.tasks.statistics.BLOCK_VALUES", 128**2)
    monkeypatch.setattr("fewlux.tasks.statistics.MOST_SURVEYED", 1000)
    monkeypatch.setattr("fewlux.pipeline.census.MOST_SAMPLED", 1000)
    monkeypatch.setattr("fewlux.tasks.crops.MOST_PIXELS", 128**2)
    peaks = []
    for height in (300, 300, 2100):
        save_scan(grey, (height, 300))
        tracemalloc.start()
        run(f"{LINE} --force --threads 1")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 1800 * 300 / 2


def started(line):
    """The command in a process of its own, once it has finished a tile."""
    process = subprocess.Popen(
        [sys.executable, "-m", "fewlux", *line.split()], stdout=subprocess.PIPE, text=True
    )
    while not any(Path().glob("*.fewlux-tiles/[!.]*.json")):
        assert process.poll() is None
        time.sleep(0.002)
    return process


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
class TestKilled:
    @pytest.fixture
    def expected(self, grey):
        return save_scan(grey, (60, 768 * 60))

    def test_a_killed_command_goes_on_on_a_cluster(self, run, expected, cluster):
        with started(f"{LINE} --threads 1") as process:
            process.kill()
        assert not Path("out.tif").exists()
        assert "from an earlier run" in run(f"{LINE} --scheduler {cluster.scheduler_address}")
        assert_array_equal(tifffile.imread("out.tif"), expected)
        assert files() == ["known.zarr", "out.tif", "scan.tif"]

    def test_a_killed_worker_changes_nothing(self, expected, cluster):
        with started(f"{LINE} --scheduler {cluster.scheduler_address}") as process:
            os.kill(cluster.workers[0].pid, signal.SIGKILL)
            assert not Path("out.tif").exists()
            assert "60 tiles, on" in process.stdout.read()
        assert_array_equal(tifffile.imread("out.tif"), expected)


def test_dask_arrays_on_a_cluster(cluster, grey, sampled):
    image = np.tile(grey, (1, 15))
    known = sampled(image.shape, 0.3)
    with Client(cluster):
        held = (da.from_array(image, 500) + 0).persist()
        shuffled = da.from_array(known, (20, -1)).rechunk((-1, 400), method="p2p")
        result = fewlux.inpaint(held, shuffled, method="delaunay").compute()
    assert_array_equal(result, fewlux.inpaint(image, known, method="delaunay"))


def test_a_scheduler_that_is_not_there_is_named(refused, grey, monkeypatch):
    monkeypatch.setattr("fewlux.pipeline.cluster.SECONDS_TO_ANSWER", 0.2)
    save_scan(grey, (40, 40))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        for _ in ("refuses", "says nothing"):
            assert re.fullmatch(
                f"fewlux: cannot reach a Dask scheduler at {address}.*\n",
                refused(f"{LINE} --scheduler {address}"),
            )
            silent.listen()
    assert files() == ["known.zarr", "scan.tif"]


def test_tiled_tiff_needs_no_extra_and_a_cluster_says_so(grey):
    tifffile.imwrite("a.tif", grey, tile=(64, 64))
    code = (
        "import sys; sys.modules.update(dask=None, distributed=None, zarr=None)\n"
        "from fewlux.cli import main\n"
        "line = 'upscale a.tif -o b.tif --scale 2 --method bicubic --force'.split()\n"
        "main(line); main([*line, '--scheduler', '127.0.0.1:1'])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "1 tile" in done.stdout
    assert re.fullmatch("fewlux: --scheduler needs the dask extra: pip install .*\n", done.stderr)
