"""What a command shows: a progress bar while it works, and one line when it is done."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None] | None]:
    """The `progress` callback for a task: a bar that vanishes at the end, or None off a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Lines printed meanwhile go above the bar, unless they are on their way to a file.
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(label, total=1)
        yield lambda done: bar.update(task, completed=done)


def closing_line(output: str, started: float, *facts: str) -> None:
    """Say what was written and what was assumed. `started` is from `time.perf_counter`."""
    print(f"wrote {output} in {time.perf_counter() - started:.1f} s: {'; '.join(filter(None, facts))}")
