"""Reads one log from start to end in a single pass."""

from collections.abc import Iterator

from trainlint.logs.backlog import Backlog, Part
from trainlint.logs.echoes import Echoes
from trainlint.logs.events import Echo, Unread
from trainlint.logs.own_lines import OwnLines
from trainlint.logs.parsing import Parser
from trainlint.logs.passages import Passage
from trainlint.logs.runs import Run, runs_of
from trainlint.logs.scanning import Scanner
from trainlint.logs.sieve import Sieve
from trainlint.logs.timeline import Timeline
from trainlint.logs.tokens import WORDS


class Reader:
    """Its state is plain data of bounded size: to look at a log that still grows, finish a deep copy."""

    def __init__(self) -> None:
        sieve = Sieve(WORDS)
        self._own_lines = OwnLines()
        self._scanner = Scanner(sieve)
        self._echoes = Echoes()
        self._backlog = Backlog(sieve)
        self._timeline = Timeline()
        self._parser = Parser(self._timeline)

    def feed(self, block: bytes) -> None:
        self._scanned(self._scanner.feed(self._own_lines.feed(block)))

    def finish(self) -> list[Run]:
        self._scanned(self._scanner.feed(self._own_lines.finish()))
        self._scanned(self._scanner.finish())
        self._queue(self._echoes.finish())
        self._parse(self._backlog.finish())
        self._parser.finish()
        self._timeline.finish()
        return runs_of(self._timeline)

    def _scanned(self, passages: Iterator[Passage]) -> None:
        for passage in passages:
            self._queue(self._echoes.add(passage))

    def _queue(self, parts: Iterator[tuple[Passage, Echo]]) -> None:
        for part in parts:
            self._parse(self._backlog.add(*part))

    def _parse(self, parts: Iterator[Part]) -> None:
        for part in parts:
            if isinstance(part, Unread):
                self._parser.leave_out(part)
            else:
                passage, self._timeline.echo = part
                self._parser.read(passage)
