"""Between the bytes of a script or a configuration file and its text."""

import codecs
import re
from dataclasses import dataclass

_MARKS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"))
# PEP 263: on the first line, or on the second after a blank line or a comment.
_CODING = re.compile(rb"(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
_EMACS_SUFFIX = re.compile(r"-(unix|dos|mac)$")


@dataclass(frozen=True, slots=True)
class DecodedFile:
    """`exact` says that encoding the text gives the file's bytes back, so that it can be edited without loss."""

    text: str
    encoding: str = "utf-8"
    mark: bytes = b""
    exact: bool = True

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


def decode(data: bytes) -> DecodedFile:
    """Go by the byte order mark, then the coding line, then UTF-8, then GBK. Line ends stay as they are."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return _decode_as(data[len(mark) :], encoding, mark)
    if (declared := _as_declared(data)) is not None:
        return declared
    source = _decode_as(data, "utf-8")
    if source.exact or _has_only_strays(source.text):
        return source
    chinese = _decode_as(data, "gb18030")
    return chinese if chinese.exact else source


def _decode_as(data: bytes, encoding: str, mark: bytes = b"") -> DecodedFile:
    text = data.decode(encoding, "replace")
    return DecodedFile(text, encoding, mark, exact=text.encode(encoding, "replace") == data)


def _as_declared(data: bytes) -> DecodedFile | None:
    """None where the coding line is missing or wrong: editors save GBK under a line that says UTF-8."""
    match = _CODING.match(data[:4096])
    if match is None:
        return None
    encoding = _EMACS_SUFFIX.sub("", match[1].decode("ascii"))
    try:
        if match[1].decode(encoding) != match[1].decode("ascii"):  # Python reads only supersets of ASCII
            return None
        data.decode(encoding)
        return _decode_as(data, encoding)
    except (LookupError, ValueError):
        return None


def _has_only_strays(text: str) -> bool:
    """Whether this is UTF-8 with a few bad bytes. GBK read as UTF-8 has more bad characters than good."""
    bad = text.count("\ufffd")
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    return good > 2 * bad
