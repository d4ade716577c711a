import shutil
import subprocess
import sys
from pathlib import Path

import fewlux.kernels

CALLER = """
from fewlux.kernels.compile import kernel
from fewlux.kernels.callee import answer

@kernel
def ask():
    return answer()
"""
CALLEE = "from fewlux.kernels.compile import subroutine\n@subroutine\ndef answer():\n    return {}\n"


def test_a_cached_kernel_follows_a_subroutine_in_another_file(tmp_path, monkeypatch):
    package = Path(fewlux.__file__).parent
    shutil.copytree(package, tmp_path / "fewlux", ignore=shutil.ignore_patterns("__pycache__", "*.npz"))
    (tmp_path / "fewlux/kernels/caller.py").write_text(CALLER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    code = "from fewlux.kernels.caller import ask; print(ask(), len(ask.stats.cache_hits))"

    def answer_and_hits(answer):
        (tmp_path / "fewlux/kernels/callee.py").write_text(CALLEE.format(answer))
        return subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert list(map(answer_and_hits, (1, 1, 22))) == [["1", "0"], ["1", "1"], ["22", "0"]]


def test_a_cached_kernel_loads_without_the_compiler():
    code = (
        "import sys, numpy, fewlux; score = fewlux.compare(numpy.eye(12), numpy.tri(12));"
        "print(score.ssim, 'numba.np.arraymath' in sys.modules)"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], text=True).split() for _ in range(2)
    )
    assert second == [first[0], "False"]
