"""What holds for any log, tried on seeded mutations. `diagnose` is called directly, so a crash is seen."""

import gzip
import json
import random

import pytest

from tests.logs.support import OOM, STEP, THREAD, WATCHDOG, log_file, prefixed, steps, torchrun, traceback
from trainlint.findings import Finding
from trainlint.logs import UnreadableLogError, diagnose
from trainlint.logs.causes import CAUSES
from trainlint.logs.reading import scanner

PIECES = [
    *(traceback(OOM), traceback("KeyError: '损失'", STEP), traceback("KeyboardInterrupt"), torchrun(), WATCHDOG),
    *(steps(1, 9), steps(10, 200), "step 7 loss: nan\n", "\r 41%|██▏ | 41/99 [00:10<00:15, 2it/s]" * 9, "Killed\n"),
    "Exception in thread Thread-1:\n" + traceback("EOFError", THREAD),
    traceback("ValueError: a") + "\nThe above exception was the direct cause of the following exception:\n\n",
    json.dumps({"log": traceback(OOM), "rank": 3}) + "\n",
    "╭─ Traceback (most recent call last) ─╮\n│ /p/t.py:3 in f │\n│ ❱ 3 │ g() │\n╰──╯\nOSError: x\n",
    'Fatal Python error: Aborted\n\nCurrent thread 0x1:\n  File "/p/t.py", line 3 in f\n',
    "".join(prefixed(f"[rank{n}]: ", traceback(OOM)) for n in range(17)),
    "nohup: ignoring input\n",
]
PREFIXES = ["", "", "", "[rank1]: ", " 2: ", "2025-03-01 10:00:00,123 ERROR ", "[default0]:", "> ", "(Actor pid=7) "]
NOISE = [*"\n\r\t\0 \xa0:\"'\\²９训\u2028\ufeff", "\x1b[31m", "\r\n", "[rank3]:", "File ", "Error: ", "9" * 5000]


def any_log(choose: random.Random) -> str:
    pieces = [*choose.choices(PIECES, k=choose.randint(1, 4)), choose.choice(CAUSES).sample + "\n"]
    choose.shuffle(pieces)
    text = "".join(prefixed(choose.choice(PREFIXES), piece) if "\r" not in piece else piece for piece in pieces)
    for _ in range(choose.randint(0, 12)):
        at, other = choose.randint(0, len(text)), choose.randint(0, len(text))
        new = choose.choice([choose.choice(NOISE), text[other : other + 60], ""])
        text = text[:at] + new + text[at + choose.choice([0, 0, 1, 40]) :]
    if choose.random() < 0.1:
        text = text.replace("\n", choose.choice([" ", "\r\n", "\r"]))
    return text.lstrip("\ufeff")


def assert_inside(findings: list[Finding], text: str) -> None:
    lines = text.split("\n")
    for span in (place.span for finding in findings for place in (finding, *finding.related)):
        assert (1, 1) <= span[:2] <= span[2:] and span.end_line - span.line < 6, text
        assert span.column <= len(lines[span.line - 1]) + 1, text
        assert span.end_column <= len(lines[span.end_line - 1]) + 1, text


@pytest.mark.parametrize("block", [scanner.BLOCK, 9000])
def test_places_are_in_the_text_and_chunks_do_not_matter(block: int, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(scanner, "BLOCK", block)
    choose, found = random.Random(block), 0
    for _ in range(100):
        text = any_log(choose)
        findings = diagnose([log_file(text)])
        assert_inside(findings, text)
        stored = choose.choice([text.encode(), text.encode("utf-16"), gzip.compress(text.encode())])
        assert diagnose([log_file(stored, chunk=choose.choice([7, 1000, 4097]))]) == findings, text
        found += bool(findings)
    assert found > 80


def test_damaged_bytes_give_the_same_outcome_in_any_chunks() -> None:
    def outcome(data: bytes, chunk: int) -> object:
        try:
            return diagnose([log_file(data, chunk=chunk)])
        except UnreadableLogError as error:
            return str(error)

    choose = random.Random(0)
    for _ in range(60):
        text = any_log(choose) + choose.randbytes(3000).hex()
        data = bytearray(choose.choice([text.encode("gb18030"), text.encode("utf-16"), gzip.compress(text.encode())]))
        data[choose.randrange(len(data))] = choose.randrange(256)
        assert outcome(bytes(data), 13) == outcome(bytes(data), 1 << 20)
