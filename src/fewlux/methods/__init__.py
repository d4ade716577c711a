"""The named methods. Each is a frozen dataclass of its parameters, which can be passed as ``method=``."""

from fewlux.methods.table import METHODS


def __getattr__(name: str) -> type:
    for entry in METHODS:
        if entry.class_name == name:
            return entry.load()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({entry.class_name for entry in METHODS})
