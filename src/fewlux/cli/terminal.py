"""What a command shows: a progress bar while it works, any warnings, and a line for each result."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from fewlux.core.cleanup import cleaning_up

BAD_INPUT = 2


class Terminal:
    """The bar is on stderr, if that is a terminal. It vanishes whenever a line is printed."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.bar: Any = None
        self.warned: set[str] = set()

    def progress(self, done: float) -> None:
        if not sys.stderr.isatty():
            return
        if self.bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self.bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self.bar.add_task(self.label, total=1)
            self.bar.start()
        self.bar.update(self.bar.task_ids[0], completed=done)

    def clear(self) -> None:
        bar, self.bar = self.bar, None
        if bar is not None:
            bar.stop()

    def say(self, line: object) -> None:
        self.clear()
        print(line, flush=True)

    def warn(self, message: Warning | str, *details: object) -> None:
        """In the place of `warnings.showwarning`. Each tile of one input may give the same warning."""
        if (text := str(message)) not in self.warned:
            self.warned.add(text)
            self.clear()
            complain(f"warning: {text}")


@contextmanager
def terminal(label: str) -> Iterator[Terminal]:
    shown = Terminal(label)
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = shown.warn  # type: ignore[assignment]
        # The bar hides the cursor.
        stack.enter_context(cleaning_up(shown.clear))
        yield shown


def complain(cause: str) -> None:
    print("fewlux:", *cause.splitlines(), file=sys.stderr)
