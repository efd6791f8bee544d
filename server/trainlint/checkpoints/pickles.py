"""Reads a pickle's opcodes to see what it names and where it ends. Nothing is built, and large data is skipped."""

import pickletools
from collections import deque
from dataclasses import dataclass, field
from typing import IO, NamedTuple

MAX_TEXT = 512  # a longer string is no name
MAX_NAMES = 10_000
MAX_REMEMBERED = 500_000
QUICK_OPCODES, THOROUGH_OPCODES = 200_000, 5_000_000

_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_LENGTH_BYTES = {
    pickletools.TAKEN_FROM_ARGUMENT1: 1,
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}
_NUMBERS = ("BININT", "BININT1", "BININT2", "LONG1")


class CutShortError(Exception):
    pass


class NoPickleError(Exception):
    pass


class Global(NamedTuple):
    name: str


Atom = str | int | Global | None


@dataclass
class PickleSummary:
    names: dict[str, None] = field(default_factory=dict)  # the classes and functions, in order
    storages: dict[str, tuple[str, int]] = field(default_factory=dict)  # torch's, by key: the type and the length
    complete: bool = True  # False where the reading stopped at its limit


class _PickleReader:
    def __init__(self, file: IO[bytes], size: int) -> None:
        self.file = file
        self.left = size - file.tell()

    def take(self, count: int) -> bytes:
        data = self.file.read(count) if count <= self.left else b""
        if len(data) < count:
            raise CutShortError
        self.left -= count
        return data

    def line(self) -> bytes:
        data = self.file.readline(MAX_TEXT)
        self.left -= len(data)
        if not data.endswith(b"\n"):
            raise CutShortError if len(data) < MAX_TEXT else NoPickleError
        return data[:-1]

    def argument(self, opcode: pickletools.OpcodeInfo) -> bytes | None:
        """An opcode's argument. None for data that was skipped."""
        if opcode.arg is None:
            return b""
        count = opcode.arg.n
        if count == pickletools.UP_TO_NEWLINE:
            return self.line() + b"." + self.line() if opcode.name in ("GLOBAL", "INST") else self.line()
        if count < 0:
            count = int.from_bytes(self.take(_LENGTH_BYTES[count]), "little")
        if count <= MAX_TEXT:
            return self.take(count)
        if count > self.left:
            raise CutShortError
        self.file.seek(count, 1)
        self.left -= count
        return None


def scan(file: IO[bytes], size: int, thorough: bool, summary: PickleSummary) -> PickleSummary:
    """Read one pickle from the file's current position. `size` is the size of the whole file."""
    reader = _PickleReader(file, size)
    recent: deque[Atom] = deque([None, None], maxlen=8)
    memo: dict[int, Atom] = {}
    memoised = 0
    for _ in range(THOROUGH_OPCODES if thorough else QUICK_OPCODES):
        opcode = _OPCODES.get(reader.take(1))
        if opcode is None:
            raise NoPickleError
        name, data = opcode.name, reader.argument(opcode)
        if name == "STOP":
            return summary
        if name in ("BINPUT", "LONG_BINPUT", "MEMOIZE"):
            if isinstance(recent[-1], str | Global) and len(memo) < MAX_REMEMBERED:
                memo[int.from_bytes(data, "little") if data else memoised] = recent[-1]
            memoised += 1
        elif name not in ("FRAME", "PROTO"):
            if name == "BINPERSID":
                _note_storage(list(recent), summary)
            atom = _atom(name, data, recent, memo)
            if isinstance(atom, Global) and len(summary.names) < MAX_NAMES:
                summary.names[atom.name] = None
            recent.append(atom)
    summary.complete = False
    return summary


def _atom(name: str, data: bytes | None, recent: deque[Atom], memo: dict[int, Atom]) -> Atom:
    """The name or number that an opcode pushes on the stack, if any."""
    if name == "STACK_GLOBAL":
        attribute, module = recent.pop(), recent.pop()
        recent.extendleft([None, None])
        return Global(f"{module}.{attribute}") if isinstance(module, str) and isinstance(attribute, str) else None
    if data is None:
        return None
    if name == "GLOBAL":
        return Global(data.decode("utf-8", "replace"))
    if "UNICODE" in name or "STRING" in name:
        return data.decode("utf-8", "replace")
    if name in ("BINGET", "LONG_BINGET"):
        return memo.get(int.from_bytes(data, "little"))
    return int.from_bytes(data, "little") if name in _NUMBERS else None


def _note_storage(recent: list[Atom], summary: PickleSummary) -> None:
    """torch refers to a tensor's data as `("storage", type, key, device, length, ...)`."""
    for start in range(len(recent) - 4):
        match recent[start : start + 5]:
            case ["storage", Global(kind), str(key), str(), int(length)] if length < 2**64:
                summary.storages[key] = kind, length
