"""From the bytes of a log as stored to a stream of bytes in which ASCII stands for itself.

UTF-8 and GBK pass through untouched, so that the scan for error words never pays for decoding; only the few lines
around a hit are decoded, by `Charset`. UTF-16 and UTF-32 become UTF-8.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from itertools import chain

from trainlint.logs.reading.decompression import UnreadableLogError, compression_of, unpacked

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_HEAD = 4096
_HOLE = bytes(16)  # the shortest run of zero bytes that is taken for lost text
_CONTROLS = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])


def looks_like_text(head: bytes) -> bool:
    """Whether a file that starts with these bytes can be read as a log."""
    if name := compression_of(head):
        try:
            head = _peek(unpacked(name, iter([head]), lambda _: None))[0]
        except UnreadableLogError:
            return name != "zip"  # Reading it says what is wrong.
    # A log that was emptied while a process wrote to it starts with a hole of zero bytes.
    head = (head.lstrip(b"\0") if head.startswith(_HOLE) else head)[:_HEAD] or head[:1]
    encoding, _ = _wide_encoding(head)
    if encoding != "utf-8":
        head = head.decode(encoding, "replace").encode()
    # Writers on several nodes leave holes further on. Binary formats have them too, but not amid clean text.
    body = re.sub(_HOLE + b"+", b"", head.lstrip(b"\0"))
    odd = body.count(0) + len(body) - len(body.translate(None, _CONTROLS))
    most = 0 if _HOLE in head else max(2, len(body) // 16)
    return odd <= most and (bool(body) or not head)


def ascii_compatible(chunks: Iterator[bytes], on_damage: Callable[[str], None]) -> Iterator[bytes]:
    """The log's text without compression and byte order mark. `on_damage` is told why a part of it is missing."""
    head, chunks = _peek(chunks)
    if name := compression_of(head):
        head, chunks = _peek(unpacked(name, chain([head], chunks), on_damage))
    if name := compression_of(head):
        raise UnreadableLogError(f"it holds a {name} archive; unpack it first")
    encoding, mark = _wide_encoding(head[:_HEAD])
    chunks = chain([head[mark:]], chunks)
    if encoding == "utf-8":
        yield from _checked_for_holes(chunks, on_damage)
        return
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    for chunk in chunks:
        yield decoder.decode(chunk).encode()
    yield decoder.decode(b"", True).encode()


class Charset:
    """Decodes pieces of one log: as UTF-8, or as GBK once a piece has shown that the log is Chinese in that code."""

    def __init__(self) -> None:
        self._name: str | None = None

    def decode(self, piece: bytes) -> str:
        if piece.isascii():
            return piece.decode("ascii")
        if self._name is None:
            self._name = _narrow_encoding(piece)
        return piece.decode(self._name or "utf-8", "replace")


def _narrow_encoding(piece: bytes) -> str | None:
    """None where the piece has too little outside ASCII to tell."""
    text = piece.decode("utf-8", "replace")
    stray = text.count("\N{REPLACEMENT CHARACTER}")
    whole = len(text) - len(text.encode("ascii", "ignore")) - stray
    if whole > stray:
        return "utf-8"
    # GB2312 is the common part of GBK. Stray bytes and Latin-1 seldom pair up within it.
    text = piece.decode("gb2312", "replace")
    stray = text.count("\N{REPLACEMENT CHARACTER}")
    whole = len(text) - len(text.encode("ascii", "ignore")) - stray
    return "gb18030" if whole >= 2 and whole > 3 * stray else None


def _wide_encoding(head: bytes) -> tuple[str, int]:
    """The encoding and the length of its byte order mark."""
    for mark, name in _MARKS:
        if head.startswith(mark):
            return name, len(mark)
    even, odd, pairs = head[::2].count(0), head[1::2].count(0), len(head) // 2
    if pairs >= 4 and odd > pairs * 0.6 and even < pairs * 0.05:
        return "utf-16-le", 0
    if pairs >= 4 and even > pairs * 0.6 and odd < pairs * 0.05:
        return "utf-16-be", 0
    return "utf-8", 0


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= _HEAD:
            break
    return head, chunks


def _checked_for_holes(chunks: Iterator[bytes], on_damage: Callable[[str], None]) -> Iterator[bytes]:
    """Zero bytes at the end are text that never reached the disk, as when a node goes down."""
    zeros, has_text = 0, False
    for chunk in chunks:
        if chunk.count(0, -1) and chunk.count(0) == len(chunk):
            zeros += len(chunk)
        elif chunk:
            zeros, has_text = len(chunk) - len(chunk.rstrip(b"\0")), True
        yield chunk
    if zeros and not has_text:
        raise UnreadableLogError("it holds only zero bytes: its text never reached the disk, or was erased")
    if zeros >= len(_HOLE):
        on_damage(f"ends with {zeros:,} zero bytes, so the last of its text is missing")
