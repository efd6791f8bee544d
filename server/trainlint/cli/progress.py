"""A progress bar on standard error, where that is a terminal."""

import sys
import time

from trainlint.wording import printable

_WIDTH = 24
_LABEL = 40
_SECONDS_BETWEEN_DRAWS = 0.1


class ProgressBar:
    """Work that is over before the first draw shows nothing."""

    def __init__(self, label: str) -> None:
        self._label = printable(label).replace("\n", " ")[-_LABEL:]
        self._shown = sys.stderr.isatty()
        self._drawn = False
        self._next = time.monotonic() + _SECONDS_BETWEEN_DRAWS

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *error: object) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def __call__(self, done: int, total: int) -> None:
        if self._shown and time.monotonic() >= self._next:
            self._drawn, self._next = True, time.monotonic() + _SECONDS_BETWEEN_DRAWS
            share = min(done / max(total, 1), 1)
            bar = ("#" * round(share * _WIDTH)).ljust(_WIDTH, "-")
            print(f"\r{self._label} [{bar}] {share:4.0%}", end="", file=sys.stderr, flush=True)
