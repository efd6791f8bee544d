"""Decodes a script, a notebook or a settings file, and remembers how to encode it again."""

import codecs
import io
import tokenize
from dataclasses import dataclass

from trainlint.encoding import ASCII_BASED, WITH_BYTE_ORDER_MARK, detect_encoding

# Python's codecs of these names write a byte order mark of their own choice. A fix must keep the file's mark.
_MARKS = {
    "utf-8-sig": {codecs.BOM_UTF8: "utf-8"},
    "utf-16": {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"},
    "utf-32": {codecs.BOM_UTF32_LE: "utf-32-le", codecs.BOM_UTF32_BE: "utf-32-be"},
}


@dataclass(frozen=True, slots=True)
class DecodedFile:
    text: str
    encoding: str = "utf-8"
    mark: bytes = b""  # the byte order mark
    exact: bool = True  # encoding the text gives the same bytes again, so a fix loses nothing

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


def decode(data: bytes) -> DecodedFile:
    """Decodes the bytes as Python would. If Python would refuse them, the encoding is detected. Line ends are kept."""
    encoding = _python_encoding(data) or detect_encoding(data, ASCII_BASED + WITH_BYTE_ORDER_MARK)
    marks = _MARKS.get(encoding, {}) | _MARKS["utf-8-sig"]
    mark = next(filter(data.startswith, marks), b"")
    encoding, body = marks.get(mark, encoding), data[len(mark) :]
    text = body.decode(encoding, "replace")
    return DecodedFile(text, encoding, mark, exact=text.encode(encoding, "replace") == body)


def _python_encoding(data: bytes) -> str | None:
    """The encoding that the coding line declares, or else UTF-8. None if the bytes are not valid in it."""
    # `tokenize` refuses a coding line that is not UTF-8, although Python itself accepts it.
    head = data[:4096].decode("utf-8", "replace").encode()
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(head).readline)
        data.decode(encoding)
        return encoding if b"coding".decode(encoding) == "coding" else None  # Python needs a superset of ASCII
    except (SyntaxError, LookupError, ValueError):
        return None
