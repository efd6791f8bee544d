"""Logs beyond the limits of docs/logs.md."""

import gzip

import pytest

from tests.logs.capped import capped
from tests.logs.support import MAIN, OOM, STEP, check, covered, frame_of, prefixed, root, roots, steps, traceback
from trainlint.logs import backlog

CONTEXT = "\nDuring handling of the above exception, another exception occurred:\n\n"
BANNER = "nohup: ignoring input\n"
CASES = {
    "one line": lambda: "x" * 20_000_000 + " " + traceback(OOM).replace("\n", " "),
    "a long message": lambda: traceback(OOM + " y" * 1_000_000),
    "frames": lambda: traceback(OOM, MAIN, *[STEP] * 5000),
    "chained": lambda: CONTEXT.join([traceback("KeyError: 1", STEP)] * 1000 + [traceback(OOM)]),
    "runs": lambda: (BANNER + traceback(OOM, MAIN, STEP)) * 2500,
    "ranks": lambda: "".join(f"[rank{n}]: Traceback (most recent call last):\n" for n in range(9000)) + traceback(OOM),
    "prefixes": lambda: "> " * 100_000 + "\n" + traceback(OOM),
    "packed": lambda: gzip.compress(b"-" * 999 * 1000 + b"\n", 1) * 150 + gzip.compress(traceback(OOM).encode()),
}


def outcomes() -> dict[str, object]:
    found = {name: roots(make()) for name, make in CASES.items()}
    return {name: [len(some), some[-1].rule, frame_of(some[-1])[0]] for name, some in found.items()}


def test_the_root_is_still_found_in_bounded_memory() -> None:
    expected = {name: [5 if name == "runs" else 1, "cuda-oom", "engine.py"] for name in CASES}
    assert capped(__name__, 200) == expected


def test_in_the_middle_of_endless_errors_only_news_is_read(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(backlog, "ALWAYS_FIRST", 20_000)
    monkeypatch.setattr(backlog, "ALWAYS_LAST", 20_000)
    survived = (traceback("OSError: bad image", STEP) + steps(1, 3000)) * 15
    log = survived + traceback("KeyError: 'rare'") + BANNER + survived + traceback(OOM)
    assert [covered(found, log) for found in roots(log)] == ["KeyError: 'rare'", OOM]
    assert 2 <= sum(found.log.count for found in check(log) if "bad image" in found.message) < 30


def test_a_word_is_found_whichever_piece_of_the_scan_cuts_it() -> None:
    for shift in range(0, 60, 6):
        log = "x" * ((1 << 15) - shift) + " " + prefixed("", "Fatal Python error: Segmentation fault") + "\n" * 9000
        assert covered(root(log), log).startswith("Fatal Python error")
