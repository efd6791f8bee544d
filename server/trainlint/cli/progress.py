"""A progress bar on standard error, where that is a terminal."""

import sys
import time

from trainlint.cli.terminal import columns, is_capable, width
from trainlint.wording import printable

_WIDTH = 24
_LABEL = 40
_SECONDS_BETWEEN_DRAWS = 0.1


class ProgressBar:
    """Work that is over before the first draw shows nothing."""

    def __init__(self, label: str) -> None:
        self._label = printable(label).replace("\n", " ").replace("\t", " ")[-_LABEL:]
        self._shown = is_capable(sys.stderr)
        self._drawn = 0  # cells
        self._ticks = 0
        self._next = time.monotonic() + _SECONDS_BETWEEN_DRAWS

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *error: object) -> None:
        if self._drawn:
            print(f"\r{' ' * self._drawn}\r", end="", file=sys.stderr, flush=True)

    def __call__(self, done: int, total: int) -> None:
        if self._is_due():
            share = min(done / max(total, 1), 1)
            self._draw(("#" * round(share * _WIDTH)).ljust(_WIDTH, "-"), f" {share:4.0%}")

    def tick(self) -> None:
        """For work whose end is not known."""
        if self._is_due():
            self._ticks += 1
            self._draw(("-" * (self._ticks % (_WIDTH - 2)) + "###").ljust(_WIDTH, "-"), "")

    def _is_due(self) -> bool:
        return self._shown and time.monotonic() >= self._next

    def _draw(self, bar: str, share: str) -> None:
        line = f"{self._label} [{bar}]{share}"
        room = (columns(sys.stderr) or 80) - 1
        while width(line) > room:  # a line that wraps cannot be drawn over
            line = line[1:]
        self._drawn, self._next = max(self._drawn, width(line)), time.monotonic() + _SECONDS_BETWEEN_DRAWS
        print(f"\r{line}", end="", file=sys.stderr, flush=True)
