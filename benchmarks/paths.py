"""The paths that are apt to be slow, and each default on a photograph, against an older checkout.

FEWLUX_OLDER names that checkout's `src` folder. Run it on an idle machine.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import scipy.sparse
from harness import CACHE, COMMAND, ROOT, main, mosaic, random_mask, table, timed
from PIL import Image

import fewlux
from fewlux.sensing import Linear, Patterns

EFFORTS = ("fast", "balanced", "best")
# A call that takes less than this many seconds is made this many times more. The least time counts.
BRIEF, REPEATS = 2.5, 3
# ONNX Runtime has no such setting, so the networks still use all that the processor has.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+f16c,+bmi,+bmi2",
    "NUMBA_CACHE_DIR": str(CACHE / "avx2"),
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-CLX",
}
COMMANDS = (
    "inpaint colour.png --known known.png -o out.png --force",
    "denoise noisy.png -o out.png --force",
    "upscale colour.png --scale 2 -o out.png --force",
    "measure grey.png -o taken.npz --force",
    "recover taken.npz -o out.png --force",
    "compare colour.png noisy.png",
)
SQUARE, ROW, USUAL, LARGE = (128, 128), (1, 16384), (256, 384), (810, 1214)


def colour(shape):
    if shape == ROW:
        return colour(SQUARE).reshape(*ROW, 3)
    return mosaic("cbsd24", shape[0] + 64, shape[1] + 64)[64:, 64:].copy()


def grey(shape):
    return np.asarray(Image.fromarray(colour(shape)).convert("L"))


def noisy(image):
    return np.random.default_rng(0).normal(image, 20).clip(0, 255).round().astype(np.uint8)


# Each of these makes its input, and returns the call to time.


def inpaint(shape, picture=colour, **options):
    return partial(fewlux.inpaint, picture(shape), random_mask(shape, 0.2), **options)


def denoise(shape, picture=colour, **options):
    return partial(fewlux.denoise, noisy(picture(shape)), **options)


def upscale(shape, **options):
    return partial(fewlux.upscale, colour((shape[0] // 2, shape[1] // 2)), 2, **options)


def measure(shape, sensing="hadamard"):
    return partial(fewlux.measure, grey(shape), sensing)


def recover(shape, sensing="hadamard", **options):
    return partial(fewlux.recover, measure(shape, sensing)(), **options)


def dense_patterns():
    matrix = np.random.default_rng(0).integers(2, size=(4096, 128 * 128), dtype=np.uint8)
    return lambda: fewlux.recover(fewlux.measure(grey(SQUARE), Patterns(matrix, SQUARE)))


def sparse_operator():
    random = np.random.default_rng(0)
    matrix = scipy.sparse.random_array((2048, 96 * 96), density=0.01, format="csr", rng=random)
    taken = fewlux.measure(grey((96, 96)), Linear(matrix, (96, 96)))
    fewlux.recover(taken, effort="fast")
    return partial(fewlux.recover, taken, effort="fast")


def pillow_bicubic():
    small = colour((160, 160))
    return lambda: np.asarray(Image.fromarray(small).resize((320, 320), Image.Resampling.BICUBIC))


def compare(peer=False):
    import cv2

    image = colour((320, 320))
    return partial(cv2.quality.QualitySSIM_compute if peer else fewlux.compare, image, noisy(image))


DEFAULTS = {
    "`inpaint`, colour": inpaint,
    "`denoise`, colour": denoise,
    "`denoise`, grey": partial(denoise, picture=grey),
    "`upscale`, colour": upscale,
    "`recover`, Hadamard": recover,
    "`recover`, Gaussian blocks": partial(recover, sensing="gaussian"),
}
TIMES = {
    **{
        f"{name}, `{effort}`": partial(case, USUAL, effort=effort)
        for name, case in DEFAULTS.items()
        for effort in EFFORTS
    },
    "`recover`, 4,096 new dense patterns on 128x128": dense_patterns,
    "`recover` at `fast`, a sparse operator of 2,048 rows used again": sparse_operator,
}
ROWS = {
    "inpaint": partial(inpaint, picture=grey),
    "denoise": partial(denoise, picture=grey),
    "recover": recover,
}
GROWING = {
    **{f"`recover`, `{name}`": partial(recover, method=name) for name in ("tv", "subspace")},
    **{f"`measure`, `{name}`": partial(measure, sensing=name) for name in ("hadamard", "fourier")},
}
RATIOS = {
    **{
        f"`{name}`: one row of 16,384 pixels, over a square of as many": (
            partial(case, ROW),
            partial(case, SQUARE),
        )
        for name, case in ROWS.items()
    },
    **{
        f"{name}: ten times the pixels": (partial(case, LARGE), partial(case, USUAL))
        for name, case in GROWING.items()
    },
    "`bicubic`, over Pillow's": (partial(upscale, (320, 320), method="bicubic"), pillow_bicubic),
    "`compare`, over OpenCV's SSIM": (compare, partial(compare, peer=True)),
}


def least_times(*clocks):
    """The clocks take turns, so that a slow spell of the machine falls on them alike."""
    rounds = [[clock() for clock in clocks]]
    rounds += [[clock() for clock in clocks] for _ in range(REPEATS * (max(rounds[0]) < BRIEF))]
    return np.min(rounds, axis=0)


def clock_of(call):
    return lambda: timed(call)[1]


def serve():
    """Answer each line, the name of a case, with its figure. The first call of a task loads its kernels."""
    for case in (*DEFAULTS.values(), *GROWING.values()):
        case((64, 64))()
    # A larger image at `fast` takes kernels that a small one does not.
    for case in DEFAULTS.values():
        case(USUAL, effort="fast")()
    clock = lru_cache(1)(lambda name: clock_of(TIMES[name]()))
    for name in map(str.strip, sys.stdin):
        if name in TIMES:
            print(clock(name)(), flush=True)
        else:
            print(np.divide(*least_times(*(clock_of(case()) for case in RATIOS[name]))), flush=True)


def _through_library(environments):
    """The checkouts take turns, each in a process of its own, so that both see the machine alike."""

    def ask(server, name):
        print(name, file=server.stdin, flush=True)
        return float(server.stdout.readline())

    with ExitStack() as stack:
        words = [sys.executable, "-c", "import paths; paths.serve()"]
        options = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "text": True,
            "cwd": ROOT / "benchmarks",
        }
        servers = [stack.enter_context(subprocess.Popen(words, env=each, **options)) for each in environments]
        times = {name: least_times(*(partial(ask, server, name) for server in servers)) for name in TIMES}
        return times | {name: [ask(server, name) for server in servers] for name in RATIOS}


def _through_command(environments, folder):
    def clocks(line, **more):
        run = partial(subprocess.run, [*COMMAND, *line.split()], cwd=folder, check=True, capture_output=True)
        return [clock_of(partial(run, env=each | more)) for each in environments]

    small = colour((64, 64))
    known = np.uint8(255) * random_mask((64, 64), 0.2)
    for name, image in {
        "colour": small,
        "grey": grey((64, 64)),
        "noisy": noisy(small),
        "known": known,
    }.items():
        fewlux.write(Path(folder, f"{name}.png"), image)
    times = {}
    for line in COMMANDS:
        # The first run may have to compile.
        for clock in clocks(line):
            clock()
        times[f"the command `{line.split()[0]}`, 64x64"] = least_times(*clocks(line))
    # The cache is by the source's folder, so neither checkout finds the other's kernels.
    return times | {
        "the first `demo`, compiling": least_times(*clocks("demo", NUMBA_CACHE_DIR=f"{folder}/cache"))
    }


def _against_older(settings):
    if not Path(older := os.environ.get("FEWLUX_OLDER", ""), "fewlux").is_dir():
        sys.exit("set FEWLUX_OLDER to the src folder of the checkout to compare with")
    # Both keep their bytecode, as an installed package does.
    settings = (
        os.environ
        | settings
        | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(CACHE / "bytecode")}
    )
    environments = [
        settings | {"PYTHONPATH": str(Path(source).resolve())} for source in (older, ROOT / "src")
    ]
    with tempfile.TemporaryDirectory() as folder:
        figures = _through_command(environments, folder) | _through_library(environments)
    times = [
        [name, f"{then:.3f}", f"{now:.3f}", f"{then / now:.2f}x"]
        for name, (then, now) in figures.items()
        if name not in RATIOS
    ]
    ratios = [[name, *(f"{ratio:.1f}x" for ratio in figures[name])] for name in RATIOS]
    tables = table(["path", "older, s", "now, s", "speed"], times), table(["time of", "older", "now"], ratios)
    return "\n\n".join(tables)


def paths():
    return _against_older({})


def paths_on_avx2():
    return _against_older(AVX2)


if __name__ == "__main__":
    main(paths, paths_on_avx2)
