"""The table of causes, and the search of it. To add a cause, add one entry to its area's file."""

from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from trainlint.logs.causes import (
    autograd,
    checkpoints,
    data,
    devices,
    distributed,
    environment,
    job,
    memory,
    numbers,
    paddle,
)
from trainlint.logs.causes.job import UNCAUGHT
from trainlint.logs.causes.model import Cause, Evidence, Sign
from trainlint.logs.causes.numbers import LOSS_NAN
from trainlint.logs.causes.wrappers import HARMLESS, LOST_PEER, WRAPPERS
from trainlint.logs.events import Weight
from trainlint.logs.parsing.notices import signal_in

__all__ = ["CAUSES", "LOSS_NAN", "UNCAUGHT", "Verdict", "judge"]

_AREAS = (data, checkpoints, numbers, memory, devices, autograd, distributed, job, paddle, environment)
CAUSES: tuple[Cause, ...] = (*(cause for area in _AREAS for cause in area.CAUSES), UNCAUGHT)

# These quote a message, whose words name no signal.
_NO_SIGNAL = frozenset(
    {"", "what", "watchdog", "argparse", "not-started", "kernel-assert", "out-of-memory", "scheduler", "flags", "hydra"}
)


class CauseMatch(NamedTuple):
    cause: Cause
    weight: Weight | None = None  # None: the program's own error
    launcher: str = ""
    wraps: bool = False
    quotes_cell: bool = False


class _TableEntry(NamedTuple):
    sign: Sign
    phrases: tuple[str, ...]
    verdict: CauseMatch


@lru_cache(maxsize=256)
def judge(evidence: Evidence) -> CauseMatch:
    verdict = _search(evidence, signal_in(evidence.head) if evidence.notice not in _NO_SIGNAL else "")
    if verdict.launcher:
        # A launcher knows no more than the signal that its process died of.
        head = evidence.head.rpartition("]'")[2]
        by_signal = _search(Evidence("", clues=evidence.clues), signal_in(head))
        return verdict._replace(cause=by_signal.cause, weight=by_signal.weight or verdict.weight)
    return verdict


def _search(evidence: Evidence, signal: str) -> CauseMatch:
    text = _squashed(evidence.head + evidence.body)
    clues = {name for name, _ in evidence.clues}
    # A sign in the error's own line beats one in the line that may continue it.
    for reach in sorted({len(_squashed(evidence.head)), len(_squashed(evidence.lead))}):
        start = text[: reach + _longest_phrase()]
        for sign, phrases, verdict in _entries_in(start):
            if (
                (not phrases or _in_order(phrases, text, reach))
                and (not sign.under or any(part in evidence.stack for part in sign.under))
                and sign.notice in ("", evidence.notice)
                and sign.signal in ("", signal)
                and (not sign.clue or sign.clue in clues)
                and sign.unless_clue not in clues
            ):
                return verdict
    return CauseMatch(UNCAUGHT, Weight.SIGNAL if signal == "ABRT" else None)


def _entries_in(text: str) -> list[_TableEntry]:
    """Those whose first phrase is in the text, in the table's order."""
    index, phrases = _by_first_letters(), _first_phrases()
    starts = index.keys() & {(), *zip(text, text[1:], text[2:], strict=False)}
    return [_table()[at] for at in sorted(chain.from_iterable(map(index.__getitem__, starts))) if phrases[at] in text]


@cache
def _by_first_letters() -> dict[tuple[str, ...], list[int]]:
    """Places in the table, by the first three letters of the first phrase. Shorter phrases stand under `()`."""
    index: dict[tuple[str, ...], list[int]] = {}
    for at, phrase in enumerate(_first_phrases()):
        index.setdefault(tuple(phrase[:3]) if len(phrase) >= 3 else (), []).append(at)
    return index


def _in_order(phrases: tuple[str, ...], text: str, reach: int) -> bool:
    at = text.find(phrases[0])
    if at >= reach:
        return False
    return all((at := text.find(phrase, at + len(before))) >= 0 for before, phrase in pairwise(phrases))


def _squashed(text: str) -> str:
    return "".join(text.split()).lower().replace("’", "'").replace("‘", "'").replace("`", "")


@cache
def _first_phrases() -> list[str]:
    return [entry.phrases[0] if entry.phrases else "" for entry in _table()]


@cache
def _longest_phrase() -> int:
    return max(map(len, _first_phrases()))


@cache
def _table() -> list[_TableEntry]:
    signs = [
        *(
            (wrapper.sign, CauseMatch(UNCAUGHT, wrapper.sign.weight, wrapper.launcher, True, wrapper.quotes_cell))
            for wrapper in WRAPPERS
        ),
        *((sign, CauseMatch(UNCAUGHT, sign.weight)) for sign in (*LOST_PEER, *HARMLESS)),
        *((sign, CauseMatch(cause, sign.weight)) for cause in CAUSES for sign in cause.signs),
    ]
    entries = [_TableEntry(s, tuple(map(_squashed, s.text.split(" * "))) if s.text else (), v) for s, v in signs]

    def demands(entry: _TableEntry) -> tuple[bool, int, int, int]:
        sign = entry.sign
        context = bool(sign.under) + bool(sign.clue)
        return bool(entry.verdict.launcher), context, len(entry.phrases), sum(map(len, entry.phrases))

    return sorted(entries, key=demands, reverse=True)
