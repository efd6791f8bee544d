"""The short cuts of the scan find what a plain search finds."""

import random
import re

import pytest

from tests.logs.support import OOM, WATCHDOG, steps, traceback
from trainlint.logs.parsing.tokens import WORDS
from trainlint.logs.reading.own_output import MARK, OwnLines
from trainlint.logs.reading.word_scan import NEAR, WordScan, merged

LINES = [
    *traceback(OOM).splitlines(True),
    *(WATCHDOG, "Killed\n", "段错误\n", "nohup: ignoring input\r", "step 3 loss: nan\n", "\n", "x" * 3000),
    # Each pair has one outline, and only its second line has the word.
    *("frame 3: f\n", "frame #3: f\n", "at a,line 3\n", "at a, line 3\n", "a-->b\n", "a--> b\n"),
]


@pytest.mark.parametrize("seed", range(4))
def test_the_stretches_are_those_of_looking_for_every_word(seed: int) -> None:
    draw, word_scan = random.Random(seed), WordScan(WORDS)
    any_word = re.compile(b"(?=%b)" % b"|".join(re.escape(word.encode()) for word in WORDS))
    for _ in range(40):
        parts = [draw.choice(LINES) + steps(1, draw.choice([0, 0, 3, 200, 500])) for _ in range(draw.randint(1, 6))]
        piece = "".join(parts).encode()[draw.randint(0, 9) :]
        expected = merged([(found.start(), found.start()) for found in any_word.finditer(piece)], NEAR)
        assert word_scan.scan(piece).stretches == expected, parts


def test_a_metric_that_is_called_error_is_no_word() -> None:
    assert not WordScan(WORDS).scan(b"Test Error: 0.25\nTest Error: 0.20\n").stretches
    assert WordScan(WORDS).scan(b"step 1\nTest Error: no data\n").stretches == [(12, 12)]


def test_an_own_line_is_emptied_at_any_distance_from_another_angle_bracket() -> None:
    for distance in range(2020, 2070):
        start = b"<a>" + b"x" * distance + b"\n"
        assert OwnLines().feed(start + MARK + b"KeyError: 1\nend") == start + b"\nend"
