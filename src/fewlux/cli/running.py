"""Handing a command's options, by name, to the call in `fewlux.pipeline` that does its work."""

from typing import Any

from typer import Exit

from fewlux import pipeline
from fewlux.cli.terminal import BAD_INPUT, complain, terminal
from fewlux.pipeline.outcomes import Failure, Written


def each_file(work: Any, label: str | None, given: dict[str, Any]) -> None:
    """Print a line for each input. Work that has a `label` gets a progress bar."""
    with terminal(label or "") as shown:

        def show(outcome: Written | Failure) -> None:
            shown.clear()
            shown.warned.clear()
            if isinstance(outcome, Failure):
                complain(str(outcome))
            else:
                shown.say(outcome)

        given = with_values({**given, "progress": shown.progress if label else None})
        outcomes = pipeline.process_files(work, on_done=show, **given)
    failed = [outcome.source for outcome in outcomes if isinstance(outcome, Failure)]
    if failed and len(outcomes) > 1:
        complain(f"{len(failed)} of {len(outcomes)} inputs failed: {', '.join(failed)}")
    if failed:
        raise Exit(BAD_INPUT)


def with_values(values: dict[str, Any]) -> dict[str, Any]:
    """The options that have a value. The others keep the library's defaults."""
    return {name: value for name, value in values.items() if value is not None}
