"""Bounds what a log of endless errors costs: in its middle, text that only repeats earlier errors is not parsed."""

from collections import deque
from collections.abc import Iterator

from trainlint.logs.events import Echo
from trainlint.logs.progress import NAN_LOSS
from trainlint.logs.scanning import Passage

# Characters of passages, not of the log: its quiet text does not count.
ALWAYS_FIRST = 500_000
ALWAYS_LAST = 1_000_000


class Backlog:
    """Passages wait here until it is known whether they are among the last."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Passage, Echo]] = deque()
        self._passed = self._held = 0

    def add(self, passage: Passage, echo: Echo) -> Iterator[tuple[Passage, Echo]]:
        if self._passed < ALWAYS_FIRST:
            self._passed += len(passage.text)
            yield passage, echo
            return
        self._waiting.append((passage, echo))
        self._held += len(passage.text)
        while self._held - len(self._waiting[0][0].text) >= ALWAYS_LAST:
            oldest, its_echo = self._waiting.popleft()
            self._held -= len(oldest.text)
            yield oldest if oldest.is_news else _unread(oldest), its_echo

    def finish(self) -> Iterator[tuple[Passage, Echo]]:
        while self._waiting:
            yield self._waiting.popleft()


def _unread(passage: Passage) -> Passage:
    """With its lines among those left out."""
    text = passage.text
    nan_losses = len(NAN_LOSS.re.findall(text)) if passage.has_nan else 0
    return passage._replace(
        text="", skipped=passage.skipped + text.count("\n"), nan_losses=passage.nan_losses + nan_losses
    )
