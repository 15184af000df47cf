"""The ``skcmc`` command. NumPy and the rest load only once the arguments are good."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from skcmc._cli._console import Console
from skcmc._cli._parser import parse, percentage_bar

_BAD_USAGE, _GATE_FAILED = 2, 3
# What a shell reports for a process that SIGINT or SIGPIPE ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
        try:
            return _run(argv)
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED


def _run(argv: Sequence[str] | None) -> int:
    args = parse(sys.argv[1:] if argv is None else argv)
    load = _import_for_good if argv is None else import_module
    console = Console(vars(args))
    if problem := percentage_bar(args):
        console.note(f"skcmc: error: {problem}")
        return _BAD_USAGE
    with console.open():
        try:
            failures = load(f"skcmc._cli._{args.command}").run(args, console)
        except BrokenPipeError:
            raise
        except (ValueError, OSError, ImportError, MemoryError) as error:
            console.fail(error)
            return 1
        for failure in failures:
            console.note(f"skcmc: failed: {failure}.")
    return _GATE_FAILED if failures else 0


def _import_for_good(name: str) -> ModuleType:
    """Import what lasts as long as the process, out of the garbage collector's sight.

    Searching it for garbage, while it loads and at exit, takes a sixth of a small run.
    """
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
