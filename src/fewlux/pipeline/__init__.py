"""Files in, files out: whatever a command does, as one call.

A keyword here is the command's option of the same name, so ``missing_value=0`` is ``--missing-value 0``.
"""

import lazy_loader

# The names are listed in __init__.pyi and load on first use, so that a command imports only its own work.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
