"""Reads one log from start to end in a single pass."""

from collections.abc import Iterator

from trainlint.logs.echoes import without_echoes
from trainlint.logs.parsing import Parser
from trainlint.logs.runs import Run, runs_of
from trainlint.logs.scanning import Passage, Scanner
from trainlint.logs.timeline import Timeline
from trainlint.logs.tokens import WORDS


class Reader:
    """Its state is plain data of bounded size: to look at a log that still grows, finish a deep copy."""

    def __init__(self) -> None:
        self._scanner = Scanner(WORDS)
        self._timeline = Timeline()
        self._parser = Parser(self._timeline)

    def feed(self, block: bytes) -> None:
        self._read(self._scanner.feed(block))

    def finish(self) -> list[Run]:
        self._read(self._scanner.finish())
        self._parser.finish()
        self._timeline.finish()
        return runs_of(self._timeline)

    def _read(self, passages: Iterator[Passage]) -> None:
        for passage in passages:
            for part, ranks in without_echoes(passage):
                self._parser.read(part)
                self._timeline.echo(ranks)
