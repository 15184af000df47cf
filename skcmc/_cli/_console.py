"""All that the command writes: results to stdout, and everything else to stderr."""

import sys
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from skcmc._cli._parser import as_flag
from skcmc._utils._messages import Option, Part, Wording, parts_of
from skcmc._utils._printing import plain


class Console:
    """While open, it shows each warning as one line, in terms of the `options`."""

    def __init__(self, options: Collection[str]) -> None:
        self._options = options
        self.warnings: list[str] = []  # for a report
        self._subject = self._status = ""
        self._warned: set[tuple[str, str]] = set()
        self._once_prefixes: list[str] = []

    @contextmanager
    def open(self) -> Iterator[None]:
        """Take over the warnings, and erase the progress at the end."""
        with warnings.catch_warnings(action="always"):
            for category in (DeprecationWarning, ResourceWarning):
                warnings.simplefilter("ignore", category)
            warnings.showwarning = self._show_warning
            try:
                yield
            finally:
                self._show_status("")

    @contextmanager
    def about(self, subject: str) -> Iterator[None]:
        """Name the `subject` in any message."""
        self._subject = subject
        yield  # after an error the subject stays, for its message
        self._subject = ""

    @contextmanager
    def step(self, doing: str, subject: str = "") -> Iterator[None]:
        """Show progress on a terminal, and name the `subject` in any message."""
        self._show_status(f"{doing} {subject}".strip() + " ...")
        with self.about(subject):
            yield
        self._show_status("")

    def warn_once_of(self, prefix: str) -> None:
        """Show only the first of the warnings with this prefix, on any subject."""
        self._once_prefixes.append(prefix)

    def result(self, text: str) -> None:
        """Write to stdout, escaping what its encoding lacks."""
        if sys.stdout is None:
            raise OSError("cannot print the results, since stdout is closed.")
        encoding = sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)

    def note(self, text: str) -> None:
        """Write one line to stderr."""
        self._show_status("")
        _write_to_stderr(plain(text) + "\n")

    def fail(self, error: Exception) -> None:
        """Say why the run ends."""
        message = self._with_flags(*parts_of(error))
        if isinstance(error, OSError) and error.filename and error.strerror:
            message = f"{error.filename}: {error.strerror}."
        elif isinstance(error, MemoryError):
            message = f"out of memory. {error}"
        self._write_message("error", message)

    def _with_flags(self, *parts: Part) -> str:
        """Join a message's parts, showing each option as its flag, if there is one."""
        words = []
        for part in parts:
            if isinstance(part, Wording):
                words.append(self._with_flags(*parts_of(part.command_line)))
            elif isinstance(part, Option) and part.name in self._options:
                words.append(as_flag(part))
            else:
                words.append(str(part))
        return "".join(words)

    def _write_message(self, kind: str, message: str) -> None:
        if self._subject not in message:
            message = f"{self._subject}: {message}"
        if kind == "warning":
            self.warnings.append(message)
        self.note(f"skcmc: {kind}: {message}")

    def _show_warning(self, message: Warning | str, *_: object, **__: object) -> None:
        parts = parts_of(message)
        # Ranking and verification each notice scores that run the other way.
        is_direction = any(
            isinstance(part, Option) and part.name == "score_type" for part in parts
        )
        key = (self._subject, "score_type" if is_direction else str(message))
        for prefix in filter(str(message).startswith, self._once_prefixes):
            key = ("", prefix)
        if key not in self._warned:
            self._warned.add(key)
            self._write_message("warning", self._with_flags(*parts))

    def _show_status(self, text: str) -> None:
        if sys.stderr.isatty() and (text or self._status):
            import shutil

            text = plain(text)[: shutil.get_terminal_size().columns - 1]
            blank = " " * len(self._status)
            _write_to_stderr(f"\r{blank}\r{text}")
            self._status = text


def _write_to_stderr(text: str) -> None:
    # If nobody can read it, the results and the exit status still count.
    with suppress(OSError):
        print(text, end="", file=sys.stderr, flush=True)
