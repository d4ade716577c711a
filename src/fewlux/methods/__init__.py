"""The named methods. Each is a frozen dataclass of its parameters, which can be passed as ``method=``.

So can a class of your own that follows `Method`.
"""

from importlib import import_module

from fewlux.methods.table import METHODS

_PROTOCOL = ("Method", "Observation", "Summary")


def __getattr__(name: str) -> type:
    if name in _PROTOCOL:
        return getattr(import_module("fewlux.methods.base"), name)
    for entry in METHODS:
        if entry.class_name == name:
            return entry.load()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*_PROTOCOL, *(entry.class_name for entry in METHODS)})
