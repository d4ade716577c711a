"""Each limit refuses from a header or an option alone, in a process that has little memory to waste."""

import json
import os
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import tifffile
import zarr

import fewlux

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")

CAPPED = """
import contextlib, io, json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
import dask.array as da, numpy as np, fewlux
from fewlux.cli import main
from fewlux.io.arrays import read_array

def zeros(*shape):
    return np.broadcast_to(np.uint8(0), shape)

def outcome(case):
    if case.startswith("fewlux "):
        with contextlib.redirect_stderr(io.StringIO()) as errors:
            return f"{main(case.split()[1:])} {errors.getvalue()}"
    try:
        return repr(eval(case))
    except Exception as error:
        return f"{type(error).__name__} {error}"

json.dump({case: outcome(case) for case in json.load(sys.stdin)}, sys.stdout)
"""
ROWS = "--rows rows.npy --shape"
# What the refusal says, then the command line less its output, and the call.
LIMITS = [
    ("2,147,483,648 values", "denoise huge.tif", "fewlux.read('huge.tif')"),
    ("2,147,483,648 values", "denoise chunk.zarr", "fewlux.read('chunk.zarr')"),
    ("2,147,483,648 values", "measure long.zarr", "fewlux.read('long.zarr')"),
    ("4,398,046,511,104 values", "denoise endless.zarr", "fewlux.io.open_source('endless.zarr')"),
    (
        "limit is 262,144",
        "denoise long.zarr",
        "fewlux.denoise(da.zeros((10**8, 8, 8), chunks=-1), axes='tyx')",
    ),
    ("limit is 262,144", "denoise lapse.zarr", None),
    ("131,072 pixels a side", "denoise wide.npy", "fewlux.inpaint(zeros(2, 131_073), zeros(2, 131_073))"),
    (
        "16,384 channels",
        "denoise bands.npy --axes cyx",
        "fewlux.denoise(zeros(16_385, 999, 999), axes='cyx')",
    ),
    ("1,024 views", "denoise views.npy --axes uvyx", "fewlux.denoise(zeros(33, 32, 999, 999), axes='uvyx')"),
    (
        "32 channels in all",
        "denoise a.png --guides guide.npy",
        "fewlux.denoise(zeros(8, 8), guides=zeros(8, 8, 33))",
    ),
    ("limit is 16 GiB", "recover claim.npz", "fewlux.load('claim.npz')"),
    ("limit is 16 GiB", f"recover claim.mat {ROWS} 8", "read_array('claim.mat')"),
    ("may be 1 GiB", "inpaint huge.csv --shape 8 8", "read_array('huge.csv')"),
    (
        "268,435,456 values",
        "inpaint a.csv --shape 20000 20000",
        "fewlux.inpaint_points([[0, 0]], [1], (20000, 20000))",
    ),
    ("268,435,456 values", "suggest --shape 20000 20000 --count 1", None),
    (
        "but the image has",
        "suggest --shape 8 8 --count 99999999999",
        "fewlux.suggest(zeros(8, 8), zeros(8, 8), count=10**20)",
    ),
    ("268,435,456 pixels", f"recover rows.npy {ROWS} 32768", "fewlux.measure(zeros(32768, 32768))"),
    ("more blocks", "recover rows.npy --patterns a.npy --block 8 --shape 16384", None),
    (
        "limit is 2 GiB",
        "measure square.npy --sensing gaussian --block 512",
        "fewlux.measure(zeros(512, 512), 'wavelet-gaussian')",
    ),
    ("limit is 2 GiB", "recover rows.npy --patterns sparse.mat --shape 8", "read_array('sparse.mat')"),
    ("frames must be", "measure bands.npy --axes tyx --sensing snapshot --frames 9999999999", None),
    ("from 1 to 16", "upscale a.png --scale 1000", "fewlux.upscale(zeros(8, 8), 1e9)"),
    ("from 0 to 30", "upscale a.png --scale 2 --blur 1e6", "fewlux.upscale(zeros(8, 8), 2, blur=1e6)"),
    (
        "up to 255",
        "upscale a.png --scale 2 --kernel square.npy",
        "fewlux.upscale(zeros(8, 8), 2, kernel=zeros(256, 256))",
    ),
    ("limit is 8 GiB", None, "fewlux.upscale(zeros(8000, 8000), 16)"),
    ("131,072 pixels a side", "upscale wide.npy --scale 2", "fewlux.upscale(zeros(2, 10000), 16)"),
    ("from 1 to 256", "train a.png --count 100000", "fewlux.train([zeros(8, 8)], count=10**5)"),
    ("from 1 to 1024", "denoise a.png --threads 100000", "fewlux.denoise(zeros(8, 8), threads=10**5)"),
    ("more than 16000", None, "fewlux.write('a.mkv', zeros(99, 16001, 16001), axes='tyx')"),
    ("1025 channels", None, "fewlux.write('a.exr', zeros(999, 999, 1025), axes='yxc')"),
]


def command(line):
    return f"fewlux {line} -o out.{'npz' if line.startswith(('measure', 'train')) else 'tif'}"


CASES = {command(line): ("2 fewlux: ", cause) for cause, line, _ in LIMITS if line}
CASES |= {call: ("InputError ", cause) for cause, _, call in LIMITS if call}


def save_small_files_that_claim_much():
    fewlux.write("a.png", np.eye(8, dtype=np.uint8))
    Path("a.csv").write_text("x,y,value\n1,1,1\n2,5,3\n")
    shapes = {"a": (4, 64), "wide": (2, 131_073), "bands": (16_385, 2, 2), "views": (33, 32, 2, 2)}
    for name, shape in (shapes | {"guide": (8, 8, 33), "square": (512, 512)}).items():
        np.save(name, np.ones(shape, np.uint8))
    np.save("rows", np.arange(4))
    for name, axes, shape, chunks in [
        ("chunk", "yx", (10**5, 10**5), (10**5, 10**5)),
        ("long", "tyx", (10**8, 64, 64), (1, 64, 64)),
        ("endless", "tyx", (10**12, 64, 64), (1, 64, 64)),
        ("lapse", "tzyx", (10**6, 10, 64, 64), (1, 1, 64, 64)),
    ]:
        zarr.create_array(f"{name}.zarr", shape=shape, chunks=chunks, dtype="u1", dimension_names=list(axes))
    tifffile.imwrite("huge.tif", np.zeros((99, 99), np.uint8), compression="zlib", metadata=None)
    Path("huge.tif").write_bytes(
        Path("huge.tif").read_bytes().replace(*map(struct.Struct("<I").pack, (99, 10**5)))
    )
    with zipfile.ZipFile("claim.npz", "w") as file, file.open("values.npy", "w") as entry:
        np.lib.format.write_array_header_1_0(
            entry, {"descr": "<f8", "fortran_order": False, "shape": (10**11,)}
        )
    with h5py.File("claim.mat", "w", userblock_size=512) as file:
        file.create_dataset("y", (10**6, 10**5), "f8", chunks=(100, 100))
    scipy.io.savemat("sparse.mat", {"patterns": scipy.sparse.eye(50_000, format="csc")})
    with Path("huge.csv").open("wb") as file:
        file.truncate(2**30 + 1)


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("limits"))
        save_small_files_that_claim_much()
        before = set(Path().iterdir())
        # Threads reserve address space, by the number of cores.
        serial = {"OPENBLAS_NUM_THREADS": "1", "OPENIMAGEIO_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
        options = {"env": os.environ | serial, "capture_output": True, "text": True, "timeout": 120}
        run = subprocess.run([sys.executable, "-c", CAPPED], input=json.dumps([*CASES]), **options)
        assert run.returncode == 0, run.stderr
        assert set(Path().iterdir()) == before
        Path("huge.csv").unlink()
    return json.loads(run.stdout)


def test_each_limit_is_named_in_one_line(outcomes):
    wrong = {
        case: text
        for case, (start, cause) in CASES.items()
        if not ((text := outcomes[case].strip()).startswith(start) and cause in text and "\n" not in text)
    }
    assert not wrong, json.dumps(wrong, indent=1)
