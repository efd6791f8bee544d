"""From the bytes of a log as stored to a stream of bytes in which ASCII stands for itself.

UTF-8 and GBK pass through untouched, so that the scan for error words never pays for decoding; only the few lines
around a hit are decoded, by `Charset`. UTF-16 and UTF-32 become UTF-8.
"""

import codecs
import zlib
from collections.abc import Iterator
from itertools import chain

_GZIP = b"\x1f\x8b"
_OTHER_ARCHIVES = {b"\xfd7zXZ\x00": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"PK\x03\x04": "zip", b"BZh91AY": "bzip2"}
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_HEAD = 4096
_MOST_INFLATED = 1 << 18  # bytes at a time
_CONTROLS = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])


class UnreadableLogError(Exception):
    """The input holds no text at all. The message is one line that names the cause."""


def looks_like_text(head: bytes) -> bool:
    """Whether a file that starts with these bytes can be read as a log."""
    if head.startswith(_GZIP):
        try:
            head = zlib.decompressobj(31).decompress(head, _HEAD)
        except zlib.error:
            return True  # Reading it says what is wrong.
    head = head[:_HEAD]
    if head.startswith(tuple(_OTHER_ARCHIVES)):
        return False
    encoding, _ = _wide_encoding(head)
    if encoding != "utf-8":
        head = head.decode(encoding, "replace").encode()
    # A log that was emptied while a process wrote to it starts with a hole of zero bytes.
    body = head.lstrip(b"\0")
    odd = body.count(0) + len(body) - len(body.translate(None, _CONTROLS))
    return odd <= max(2, len(body) // 16) and (bool(body) or not head)


def ascii_compatible(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The log's text without compression and byte order mark."""
    head, chunks = _peek(chunks)
    if head.startswith(_GZIP):
        head, chunks = _peek(_gunzip(_even(chain([head], chunks))))
    for magic, name in _OTHER_ARCHIVES.items():
        if head.startswith(magic):
            raise UnreadableLogError(f"it is a {name} archive; unpack it first (only gzip is read directly)")
    encoding, mark = _wide_encoding(head[:_HEAD])
    chunks = chain([head[mark:]], chunks)
    if encoding == "utf-8":
        yield from chunks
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


def _even(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Pieces of one size. The piece in which gzip data is damaged is lost, so it is small, and always the same."""
    held = b""
    for chunk in chunks:
        held += chunk
        whole = len(held) - len(held) % _HEAD
        yield from (held[at : at + _HEAD] for at in range(0, whole, _HEAD))
        held = held[whole:]
    yield held


def _gunzip(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Every member of a gzip file, as far as it is whole."""
    inflater = zlib.decompressobj(31)
    gave = False
    for chunk in chunks:
        while chunk:
            try:
                block = inflater.decompress(chunk, _MOST_INFLATED)
            except zlib.error as error:
                if gave:
                    return
                raise UnreadableLogError(f"its gzip data is damaged ({error})") from None
            gave = gave or bool(block)
            yield block
            chunk = inflater.unconsumed_tail
            if inflater.eof:
                chunk, inflater = inflater.unused_data, zlib.decompressobj(31)
                gave = True
    rest = inflater.flush()
    if not gave and not rest:
        raise UnreadableLogError("its gzip data is cut short before any text")
    yield rest
