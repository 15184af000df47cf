"""The ``skcmc`` command. NumPy and the rest load only once the arguments are good."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr
from importlib import import_module
from types import ModuleType
from typing import TextIO

from skcmc._cli._console import Console
from skcmc._cli._parser import parse, percentage_bar

_BAD_USAGE, _GATE_FAILED = 2, 3
# What a shell reports for a process that SIGINT or SIGPIPE ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
        # Without a stderr, print and argparse would write to stdout.
        with redirect_stderr(sys.stderr or io.StringIO()):
            return _run(argv)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            _flush(stream)


def _flush(stream: TextIO) -> None:
    try:
        stream.flush()
    except OSError:
        # Python flushes once more as it exits, and would complain then.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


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
