"""Iterations that find sparse solutions through any linear operator.

Each takes an operator (from `fewlux.sensing`, a SciPy or PyLops ``LinearOperator``, or a matrix) and values
``(..., count)``, where leading axes are separate problems. It returns float32 solutions with the operator's
input shape. Widths and thresholds are relative to the solution's root mean square, so the scale of the values
does not matter. A solver that runs away raises `DivergenceError`.
"""

from fewlux.solvers.common import DivergenceError
from fewlux.solvers.greedy import iht, omp
from fewlux.solvers.least_l1 import nesta, reweighted_l1
from fewlux.solvers.plug_in import half_quadratic, message_passing, plug_and_play_admm
from fewlux.solvers.smooth import irls, sl0

__all__ = [
    "DivergenceError",
    "half_quadratic",
    "iht",
    "irls",
    "message_passing",
    "nesta",
    "omp",
    "plug_and_play_admm",
    "reweighted_l1",
    "sl0",
]
