"""Groups error lines into kinds, so that errors which differ only in a file name or a label count as repeats."""

from trainlint.logs.patterns import LazyPattern

_MOST_NAMES = 64
_MOST_MESSAGES = 32  # for one name
# Both are matched in outlines, which have no digits and no spaces.
_ERROR = LazyPattern(rb"([A-Z][a-z]{0,20}+Error):?(.{0,24})")
_TOP_FRAME = b"in<module>"


class ErrorKinds:
    """The kinds that one log has shown so far.

    A kind is an error word, a top-level frame, or an exception's name with the start of its message. Where one name
    comes with very many messages, the name alone is the kind. Where there are very many names, new ones are left out.
    """

    def __init__(self) -> None:
        self._messages: dict[bytes, set[bytes]] = {}
        self._seen: set[bytes] = set()

    def of(self, lines: set[bytes], words: set[bytes]) -> set[bytes]:
        """The kinds of these outlines, in which the scan has found these words."""
        text = b"".join(lines)
        kinds = words | {_TOP_FRAME} if _TOP_FRAME in text else set(words)
        errors = set(_ERROR.re.findall(text)) if b"Error" in words else set()
        if len(self._messages) < _MOST_NAMES:
            self._messages |= {name: set() for name, _ in errors if name not in self._messages}
        errors = {(name, message) for name, message in errors if name in self._messages}
        for name, message in errors:
            if len(self._messages[name]) <= _MOST_MESSAGES:
                self._messages[name].add(message)
        return kinds | {name + message * (len(self._messages[name]) <= _MOST_MESSAGES) for name, message in errors}

    def add(self, kinds: set[bytes]) -> bool:
        """Returns whether one of them is new."""
        is_new = not kinds <= self._seen
        self._seen |= kinds
        return is_new
