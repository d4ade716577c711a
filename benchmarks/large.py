"""Data larger than memory: what tiles cost in quality, the memory of a huge image, and a cluster's gain."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import dask.array as da
import harness
import numpy as np
import tifffile
from distributed import LocalCluster
from harness import psnr, random_mask, table, timed

import fewlux
from fewlux.cli import main as command
from fewlux.tiling.plan import TilePlan


def photographs():
    """Kodak's grey landscapes, each 512x768."""
    lying = [image for image in harness.images("kodak").values() if image.shape[0] < image.shape[1]]
    return [image.mean(axis=2).round().astype(np.uint8) for image in lying]


def _at_seams(squares):
    """The mean of `squares` within 4 pixels of a tile's edge."""
    near = np.zeros(squares.shape, bool)
    rows, columns = (edges[1:-1] for edges in TilePlan((1, *squares.shape)).edges)
    for row in rows:
        near[row - 4 : row + 4] = True
    for column in columns:
        near[:, column - 4 : column + 4] = True
    return squares[near].mean()


def tiles_against_whole():
    a, b, c, d, *_ = photographs()
    # Tiles meet inside the photographs, not between them.
    truth = np.block([[a, b], [c, d]])[100:, 200:1200]
    known, noise = random_mask(truth.shape, 0.2), np.random.default_rng(1).normal(0, 20, truth.shape)
    small = truth.reshape(len(truth) // 2, 2, -1, 2).mean(axis=(1, 3))
    box = np.ones((2, 2))
    cases = {
        "`inpaint`, 20 %, `fast`": (truth, lambda x: fewlux.inpaint(x, known, effort="fast", dtype="f4")),
        "`inpaint`, 20 %": (truth, lambda x: fewlux.inpaint(x, known, dtype="f4")),
        "`inpaint`, 20 %, `subspace`, `fast`": (
            truth,
            lambda x: fewlux.inpaint(x, known, method="subspace", effort="fast", dtype="f4"),
        ),
        "`denoise`, sigma 20": (truth + noise, fewlux.denoise),
        "`upscale` x2, `fast`": (small, lambda x: fewlux.upscale(x, 2, kernel=box, effort="fast")),
    }
    rows = []
    for name, (data, task) in cases.items():
        tiled = task(da.from_array(data, 300)).compute()
        with patch("fewlux.tiling.plan.TILE_SIDE", 10_000):
            whole = task(data)
        errors = [_at_seams((result - truth) ** 2) for result in (whole, tiled)]
        differences = np.square(tiled - whole)
        scores = psnr(truth, whole), psnr(truth, tiled)
        gaps = [f"{gap:+.3f}" for gap in (scores[1] - scores[0], 10 * np.log10(errors[0] / errors[1]))]
        spread = float(differences.mean() ** 0.5), float(_at_seams(differences) ** 0.5)
        rows.append([name, scores[0], *gaps, *spread, "yes" if np.array_equal(tiled, task(data)) else "no"])
    header = ["task", "whole, dB", "tiled less whole, dB", "the same at the seams", "RMS difference"]
    return table([*header, "the same at the seams", "Dask equals NumPy"], rows)


def write_scan(side):
    """scan.tif, a square of photographs with 20 % of its pixels, and known.tif, both in tiles."""
    pictures, count = photographs(), -(-side // 512)

    def masks():
        return (np.random.default_rng(index).random((512, 512)) < 0.2 for index in range(count**2))

    samples = (pictures[index % len(pictures)][:, 128:640] * mask for index, mask in enumerate(masks()))
    tifffile.imwrite("scan.tif", samples, shape=(side, side), dtype="u1", tile=(512, 512))
    tifffile.imwrite("known.tif", masks(), shape=(side, side), dtype=bool, tile=(512, 512))


def large_memory():
    rows = []
    for side in (5000, 20_000):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_scan(side)
            line = f"inpaint {folder}/scan.tif --known {folder}/known.tif -o {folder}/out.tif --effort fast"
            peak, _ = harness.peak_memory(f"from fewlux.cli import main; assert not main({line.split()})")
            with tifffile.TiffFile("out.tif") as file:
                corner = next(file.pages[0].segments(maxworkers=1))[0].squeeze()
            rows.append([side**2 // 10**6, peak, psnr(photographs()[0][:, 128:640], corner)])
    return table(["megapixels", "peak memory, GB", "PSNR of the first photograph, dB"], rows)


def _cluster(workers):
    return LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def _line(output, *more):
    return ["inpaint", "scan.tif", "--known", "known.tif", "-o", output, "--force", *more]


def cluster_speed():
    seconds = {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for workers in (1, 2):
            with _cluster(workers) as cluster:
                # The first job has each worker load its kernels.
                for side in (1000, 3072):
                    write_scan(side)
                    line = _line(f"{workers}.tif", "--scheduler", cluster.scheduler_address)
                    seconds[workers] = timed(command, line)[1]
        same = np.array_equal(tifffile.imread("1.tif"), tifffile.imread("2.tif"))
    rows = [
        [workers, taken, seconds[1] / taken, "yes" if same else "no"] for workers, taken in seconds.items()
    ]
    return table(["one-thread workers", "seconds", "speed-up", "same result"], rows)


def _started(line):
    """The command, once it has finished some tiles."""
    process = subprocess.Popen([sys.executable, "-m", "fewlux", *line])
    while len(list(Path().glob("*.fewlux-tiles/[!.]*"))) < 4:
        time.sleep(0.02)
    return process


def kills():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_scan(3000)
        command(_line("calm.tif", "--effort", "fast"))
        rows, line = [], _line("out.tif", "--effort", "fast")

        def judge(event, seconds):
            same = np.array_equal(tifffile.imread("out.tif"), tifffile.imread("calm.tif"))
            rows.append([event, seconds, "yes" if same else "no"])
            Path("out.tif").unlink()

        for event, sent in (("Ctrl-C", signal.SIGINT), ("kill -9", signal.SIGKILL)):
            process = _started(line)
            process.send_signal(sent)
            seconds = timed(process.wait)[1]
            command(line)
            judge(f"{event}, and the command again", seconds)
        with _cluster(2) as cluster:
            process = _started([*line, "--scheduler", cluster.scheduler_address])
            os.kill(cluster.workers[0].pid, signal.SIGKILL)
            process.wait()
            judge("kill -9 of one of two workers", "")
    return table(["event", "seconds to stop", "same as an undisturbed run"], rows)


if __name__ == "__main__":
    harness.main(tiles_against_whole, large_memory, cluster_speed, kills)
