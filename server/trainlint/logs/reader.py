"""Reads one log from start to end in a single pass."""

from trainlint.logs.parsing import Parser
from trainlint.logs.runs import Run, runs_of
from trainlint.logs.scanning import Scanner
from trainlint.logs.timeline import Timeline
from trainlint.logs.tokens import WORDS


class Reader:
    """Its state is plain data of bounded size: to look at a log that still grows, finish a deep copy."""

    def __init__(self) -> None:
        self._scanner = Scanner(WORDS)
        self._timeline = Timeline()
        self._parser = Parser(self._timeline)

    def feed(self, block: bytes) -> None:
        for passage in self._scanner.feed(block):
            self._parser.read(passage)

    def finish(self) -> list[Run]:
        for passage in self._scanner.finish():
            self._parser.read(passage)
        self._parser.finish()
        self._timeline.finish()
        return runs_of(self._timeline)
