"""The ``fewlux`` command: it parses arguments, calls `fewlux.pipeline`, and prints.

Nothing here imports NumPy, so that ``--help`` is instant.
"""

from fewlux.cli.app import main, run_as_process

__all__ = ["main", "run_as_process"]
