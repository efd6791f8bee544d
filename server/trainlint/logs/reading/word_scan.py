"""Tells where any of a hundred words stands in a piece of a log, for little more than the price of reading it.

Nearly all of a large log is lines that come again and again with other numbers. So each line is reduced to its outline,
without digits and padding, and the words are looked for only in outlines that have not been met before.
"""

from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain, filterfalse
from typing import NamedTuple

from trainlint.logs.patterns import LazyPattern
from trainlint.logs.reading.error_kinds import ErrorKinds

NEAR = 12_288  # bytes between two words of one stretch: the scanner keeps all text between words so close
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()
_LINE_ENDS = bytes.maketrans(b"\r", b"\n")
_ALL_BYTES = bytes(range(256))
_BARS = b"\xe2\x96" + bytes(range(0x88, 0x90))
_DROPPED = b"0123456789.%/+=|[]# \t\xc2\xa0" + _BARS
_NAN = b"nan"  # stands for any spelling of a NaN loss
_NAN_LOSS = LazyPattern(rb"(?:loss|Loss|LOSS).{0,56}(?:nan|NaN|NAN|Nan)|Gnannan")  # `progress.NAN_LOSS`, in outline
_NO_METRIC = LazyPattern(rb"Error(?:(?<! Error)|(?!: \d*+\.))")  # as "Test Error: 0.25" is
_MOST_LINES, _MOST_BYTES = 50_000, 4_000_000  # of known outlines; past either, all are forgotten

Range = tuple[int, int]


class WordScanResult(NamedTuple):
    stretches: list[Range]  # each from the start of its first word to that of its last
    kinds: set[bytes]  # of its error lines
    has_nan: bool = False
    is_news: bool = False  # one of the kinds has not been met before
    headers: bytes = b""  # for each error line in turn, 1 if a traceback starts there and else 0


class _WordHit(NamedTuple):
    word: bytes
    at: int
    line: Range


class WordScan:
    """For the pieces of one log, in UTF-8 or GBK. The commonest words come first."""

    def __init__(self, words: Iterable[str]) -> None:
        self._spellings: dict[bytes, list[bytes]] = {}  # of each word's outline
        for word in words:
            for spelling in dict.fromkeys([word.encode(), word.encode("utf-8" if word.isascii() else "gb18030")]):
                self._spellings.setdefault(_outline(spelling), []).append(spelling)
        self._order = {short: at for at, short in enumerate(self._spellings)}
        self._quiet: set[bytes] = set()
        self._loud: dict[bytes, tuple[bytes, ...]] = {}  # each with the outlines of its words, in their order
        self._headers: set[bytes] = set()  # those of the loud that start a traceback
        self._bytes = 0
        self._kinds = ErrorKinds()

    def sift(self, piece: bytes) -> WordScanResult:
        since, lines, shorts = self._error_lines(piece)
        if not lines:
            return WordScanResult([], set())
        stretches = self._stretches(piece, since, lines, shorts - {_NAN})
        headers = bytes(map(self._headers.__contains__, lines))
        kinds = self._kinds_of(piece, lines, shorts)
        return WordScanResult(stretches, kinds, _NAN in shorts, self._kinds.add(kinds), headers)

    def kinds_in(self, text: bytes) -> set[bytes]:
        """The kinds of the error lines in a text that has been sifted before."""
        _, lines, shorts = self._error_lines(text)
        return self._kinds_of(text, lines, shorts)

    def _kinds_of(self, text: bytes, lines: list[bytes], shorts: set[bytes]) -> set[bytes]:
        """A word counts only as it is spelt: a short outline is found in many a file name."""
        if b"\xc2" in text:
            text = text.replace(_NO_BREAK_SPACE, b" ")
        words = {short for short in shorts if short == _NAN or any(map(text.__contains__, self._spellings[short]))}
        return self._kinds.of(set(lines), words)

    def among(self, words: Iterable[str], kinds: set[bytes]) -> list[str]:
        """Those of the words that a text with these kinds may have."""
        return [word for word in words if _outline(word.encode()) in kinds]

    def _error_lines(self, piece: bytes) -> tuple[int, list[bytes], set[bytes]]:
        """A length of the piece that holds no error line, the outlines of those lines, and those of their words."""
        if self._bytes > _MOST_BYTES or len(self._quiet) + len(self._loud) > _MOST_LINES:
            self._quiet, self._loud, self._headers, self._bytes = set(), {}, set(), 0
        since, lines = self._suspects(piece)
        distinct = set(lines)
        if new := distinct.difference(self._loud):
            self._learn(new)
            if quiet := new.difference(self._loud):
                lines, distinct = list(filterfalse(quiet.__contains__, lines)), distinct - quiet
        return since, lines, set(chain.from_iterable(map(self._loud.__getitem__, distinct)))

    def _suspects(self, text: bytes) -> tuple[int, list[bytes]]:
        """A length of the text that holds only known quiet lines, and the outlines of the other lines in order."""
        outline = _outline_of_lines(text)
        lines = BytesIO(outline)
        if self._quiet.issuperset(lines):  # the quickest loop there is, and it stops after the first stranger
            return len(text), []
        since = lines.seek(outline.rfind(b"\n", 0, lines.tell() - 1) + 1)
        return since, list(filterfalse(self._quiet.__contains__, lines))

    def _learn(self, lines: set[bytes]) -> None:
        """Sorts new lines into those with a word and those without."""
        text = b"".join(lines)
        self._bytes += len(text)
        absent = set(_ALL_BYTES.translate(None, text))  # which rule out most words without a search
        shorts = list(filter(text.__contains__, filter(absent.isdisjoint, self._spellings)))
        for short in shorts:
            for line in _lines_with(short, text):
                self._loud[line] = (*self._loud.get(line, ()), short)
        self._headers.update(_lines_with(b"Traceback(", text))
        if _NAN in text.lower():
            for line in filter(_NAN_LOSS.re.search, lines):
                self._loud[line] = (*self._loud.get(line, ()), _NAN)
        self._quiet |= lines.difference(self._loud)

    def _stretches(self, piece: bytes, since: int, lines: list[bytes], shorts: set[bytes]) -> list[Range]:
        """The first and the last error line are found first, as no word stands outside them.

        Then each word is looked for only where it could add to the stretches of those before it.
        """
        if not shorts:
            return []
        first, last = self._hit(piece, since, lines, 0), self._hit(piece, since, lines, -1)
        start, end = first.line[0] if first else since, last.line[1] if last else len(piece)
        if b"Error" in shorts and not _NO_METRIC.re.search(piece, start, end):
            shorts = shorts - {b"Error"}
        words = [word for short in sorted(shorts, key=self._order.__getitem__) for word in self._spellings[short]]
        if b"\xc2" in piece:
            words += [word.replace(b" ", _NO_BREAK_SPACE) for word in words if b" " in word]
        found = merged([(hit.at, hit.at) for hit in (first, last) if hit and hit.word in words], NEAR)
        gaps = _gaps(found, start, end)
        for word in words:
            more: list[Range] = []
            for at, stop in gaps:
                stop += len(word) - 1
                while (at := piece.find(word, at, stop)) >= 0:
                    more.append((at, piece.rfind(word, at, min(at + NEAR, stop))))
                    at = more[-1][1] + 1
            if more:
                found = merged(found + more, NEAR)
                gaps = _gaps(found, start, end)
        return found

    def _hit(self, piece: bytes, since: int, lines: list[bytes], index: int) -> _WordHit | None:
        """A word of the first (0) or the last (-1) of the lines, if one search shows for certain where that is."""
        outline = lines[index]
        short = self._loud[outline][0]
        if short == _NAN:
            return None
        word = self._spellings[short][0]
        if word != short and lines.count(outline) > 1:
            return None  # of two lines with one outline, only one may have the characters that the word has lost
        at = piece.rfind(word, since) if index else piece.find(word, since)
        if at < 0:
            return None
        start, end = piece.rfind(b"\n", 0, at) + 1, piece.find(b"\n", at) + 1 or len(piece)
        return _WordHit(word, at, (start, end)) if outline in BytesIO(_outline_of_lines(piece[start:end])) else None


def merged(ranges: list[Range], gap: int) -> list[Range]:
    """In order, and joined where at most `gap` lies between them."""
    joined: list[Range] = []
    for start, end in sorted(ranges):
        if joined and start <= joined[-1][1] + gap:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def _gaps(ranges: list[Range], start: int, end: int) -> list[Range]:
    edges = [start, *chain.from_iterable((first, last + 1) for first, last in ranges), end]
    return list(zip(edges[::2], edges[1::2], strict=True))


def _outline(data: bytes) -> bytes:
    return data.translate(_LINE_ENDS, _DROPPED)


def _outline_of_lines(text: bytes) -> bytes:
    outline = _outline(text)
    return outline if outline.endswith(b"\n") else outline + b"\n"


def _lines_with(word: bytes, text: bytes) -> Iterator[bytes]:
    end = 0
    while (at := text.find(word, end)) >= 0:
        end = text.find(b"\n", at) + 1
        yield text[text.rfind(b"\n", 0, at) + 1 : end]
