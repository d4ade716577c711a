"""Workers, threads and installs that cannot be written to."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

import fewlux
from fewlux.core.job import start_job

WORKERS = """
import multiprocessing, os, sys
import numpy as np
import fewlux

def work(_):
    image = np.random.default_rng(0).integers(1, 255, (2, 64, 70, 3), np.uint8)
    for extension in ("exr", "png", "tif", "mkv"):
        path, axes = f"{os.getpid()}.{extension}", "tyxc"[extension != "mkv":]
        fewlux.write(path, image if extension == "mkv" else image[0], axes=axes)
        picture = fewlux.read(path)
    return fewlux.inpaint(picture.array[0], image[1, ..., 0] < 80, effort="fast", threads=2)

if __name__ == "__main__":
    expected = work(0)
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        assert (np.array(pool.map_async(work, range(2)).get(120)) == expected).all()
    assert (work(0) == expected).all()
"""


@pytest.mark.parametrize("start", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_workers_give_the_result_of_a_parent_that_has_worked_already(start):
    Path("script.py").write_text(WORKERS)
    run = subprocess.run([sys.executable, "script.py", start], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_joblib_workers_give_the_result_of_their_parent(grey, sampled):
    known = sampled(grey.shape, 0.3)
    # With no least size, the workers get read-only maps of the arrays.
    calls = [joblib.delayed(fewlux.inpaint)(grey, known, effort="fast")] * 2
    results = joblib.Parallel(2, max_nbytes=0)(calls)
    assert_array_equal(results, [fewlux.inpaint(grey, known, effort="fast")] * 2)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_one_thread_is_one_thread_for_an_exr_too(colour):
    fewlux.write("in.exr", colour.astype(np.float32))
    # BLAS starts its threads as it loads, and OpenEXR keeps any that it has used.
    script = """
import os, sys, scipy.linalg
from fewlux.cli import main
before = len(os.listdir("/proc/self/task"))
assert main("upscale in.exr -o out.exr --scale 1 --method bicubic --threads 1".split()) == 0
sys.exit(len(os.listdir("/proc/self/task")) > before)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_calls_from_several_threads_do_not_meet(colour, sampled):
    def work(shift):
        return fewlux.inpaint(np.roll(colour, shift, 0), sampled(colour.shape[:2], 0.3), effort="fast")

    before = threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(work, range(3))), list(map(work, range(3))))
    assert [library for library in before if library not in threadpool_info()] == []


def test_blas_gets_its_threads_back_from_whichever_job_ends_last():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    before, first, second = counts(), start_job(), start_job()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        assert counts() == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert counts() == before


@pytest.mark.parametrize("task", ["inpaint", "denoise", "upscale", "recover", "inpaint_points"])
def test_one_thread_is_one_thread_in_blas_too(grey, sampled, task):
    image, seen, before = grey[:40, :40], set(), threading.active_count()
    known = sampled(image.shape, 0.3)
    arguments = {
        "inpaint": (image, known),
        "denoise": (image,),
        "upscale": (image, 2),
        "recover": (fewlux.measure(image),),
        "inpaint_points": (np.argwhere(known) + 0.2, image[known], image.shape),
    }

    def progress(done):
        if len(seen) < 2 and 0 < done < 1:
            blas = max(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")
            seen.add((max(0, threading.active_count() - before), blas))

    getattr(fewlux, task)(*arguments[task], effort="fast", threads=1, progress=progress)
    assert seen == {(0, 1)}


def test_an_install_with_nowhere_to_write_runs(grey, sampled):
    package = Path("site", "fewlux")
    shutil.copytree(
        Path(fewlux.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__", "*.npz")
    )
    # A file in a folder's place stops even the superuser, whom permissions do not.
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()
    Path("home").touch()
    known = sampled(grey.shape, 0.3)
    fewlux.write("in.npy", np.where(known, grey, np.nan))
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}
    environment |= dict.fromkeys(("HOME", "LOCALAPPDATA"), str(Path("home").resolve())) | {
        "PYTHONPATH": "site"
    }
    line = [sys.executable, "-m", "fewlux", "inpaint", "in.npy", "-o", "out.npy", "--method", "delaunay"]
    run = subprocess.run(line, env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert_array_equal(np.load("out.npy")[known], grey[known])
    assert not list(Path().rglob("*.nbi"))
