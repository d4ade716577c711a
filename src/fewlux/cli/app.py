"""The table of commands, and the one place where an error becomes a line and an exit status."""

import gc
import io
import re
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from fewlux.cli.compressive import measure, recover
from fewlux.cli.others import compare, demo, methods, train
from fewlux.cli.pixels import denoise, inpaint, suggest, upscale
from fewlux.cli.stopping import stop_on_signals
from fewlux.cli.terminal import BAD_INPUT, complain
from fewlux.core.errors import InputError
from fewlux.pipeline.outcomes import FAILURES, cause_of

COMMANDS = (demo, inpaint, suggest, denoise, measure, recover, upscale, train, compare, methods)


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # An empty path would stand for the current folder.
        if "" in args:
            raise InputError("an argument is empty; is a shell variable unset?")
        if shape := next((each for each in self.params if "--shape" in each.opts), None):
            args = [
                part
                for word in args
                for part in (word.split("=", 1) if word.startswith("--shape=") else [word])
            ]
            if "--shape" in args:
                start = args.index("--shape") + 1
                args = [*args[:start], *_respelt(args[start:], shape.nargs)]
        return super().parse_args(ctx, args)


def _respelt(words: list[str], count: int) -> list[str]:
    """`words`, with a shape at their start as that many words: ``64x96`` or ``64 96``."""
    if count == 2 and words and re.fullmatch(r"\d+x\d+", words[0]):
        return [*words[0].split("x"), *words[1:]]
    if count == 1 and len(words) > 1 and words[0].isdecimal() and words[1].isdecimal():
        return [f"{words[0]}x{words[1]}", *words[2:]]
    return words


# Plain help: importing Rich to draw it would take as long as the rest of the start.
app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in COMMANDS:
    app.command(cls=Command)(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"fewlux {version('fewlux')}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Rebuild images from few measurements. Start with: fewlux demo"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit status. It sets no signal."""
    # Given None, Typer takes the process's own, and expands their wildcards on Windows.
    words = None if arguments is None and sys.argv[1:] else list(arguments or ["--help"])
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot spell must not fail a command whose work is done.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return app(words, prog_name="fewlux", standalone_mode=False) or 0
    except typer.TyperException as error:
        cause = error.format_message()
    except FAILURES as error:
        cause = cause_of(error)
    complain(cause)
    return BAD_INPUT


def run_as_process() -> int:
    """`main`, in a process that is there for nothing else, and that a signal may therefore end."""
    stop_on_signals()
    # Python would search all that Numba and SciPy make for cycles: often as they load, and on its way out.
    gc.set_threshold(10_000)
    status = main()
    gc.freeze()
    return status
