"""The ``fewlux`` command.

Every module here is imported for ``--help``, so each imports NumPy and the library inside its functions.
"""

from fewlux.cli.app import main

__all__ = ["main"]
