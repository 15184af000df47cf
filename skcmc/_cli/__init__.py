"""The ``skcmc`` command. NumPy and the rest load only once the arguments are good."""

import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stderr
from typing import TextIO

from skcmc._cli._console import Console
from skcmc._cli._parser import parse, percentage_gate_error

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
    console = Console(vars(args))
    if problem := percentage_gate_error(args):
        console.note(f"skcmc: error: {problem}")
        return _BAD_USAGE
    with console.open():
        try:
            # With `argv`, the process is a caller's, whose collector is left alone.
            with _hidden_from_gc() if argv is None else nullcontext():
                if args.command == "cmc":
                    from skcmc._cli._cmc import run
                else:
                    from skcmc._cli._detect import run
            failures = run(args, console)
        except BrokenPipeError:
            raise
        except (ValueError, OSError, ImportError, MemoryError) as error:
            console.fail(error)
            return 1
        for failure in failures:
            console.note(f"skcmc: failed: {failure}.")
    return _GATE_FAILED if failures else 0


@contextmanager
def _hidden_from_gc() -> Iterator[None]:
    """Keep the garbage collector from ever scanning the modules imported in the block.

    Scanning them, while they load and at exit, takes a sixth of a small run.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
