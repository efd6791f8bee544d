"""The shell parser against bash."""

import random
import subprocess

import pytest

from tests.launch.support import PATH
from trainlint.launch import LaunchFile

PRELUDE = "A='x  y'\nB=\nC=\" z \"\nL=(p 'q r')\nL+=(s)\nN=3\n"
PIECES = [
    *("a", "--b=1", " ", " ", " ", "\\\n", "\\ ", "\\$", "''", '""', "'c \"$A'", '"d \'e"', '"\\"\\n"', "é", "a#"),
    *("${A}", '"$A"', "${B}", '"$B"', "${C}", '"${L[@]}"', "${L[@]}", '"${L[*]}"', "$((N*2+1))", "${A:-w}", "`# c`"),
]


@pytest.mark.parametrize("seed", range(4))
def test_arguments_are_those_that_bash_makes(seed):
    choose = random.Random(seed)
    lines = ["show " + "".join(choose.choices(PIECES, k=choose.randint(1, 8))) + " end" for _ in range(500)]
    text = PRELUDE + "\n".join(lines)
    output = subprocess.check_output(["bash"], input="show() { printf '<%s>' \"$@\"; echo; }\n" + text, text=True)
    commands = [command for command in LaunchFile(PATH, text).commands if command.arguments]
    ours = ["".join(f"<{one.text}>" for one in command.arguments[1:]) for command in commands]
    assert list(zip(lines, ours, strict=True)) == list(zip(lines, output.splitlines(), strict=True))
