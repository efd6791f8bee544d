"""The shell parser against bash, against noise, and on input that is made to be slow."""

import random
import subprocess
from pathlib import Path

import pytest

from trainlint.launch import LaunchFile, check_shell
from trainlint.text import apply_edits

PATH = Path("/project/run.sh")
PRELUDE = "A='x  y'\nB=\nC=\" z \"\nL=(p 'q r')\nL+=(s)\nN=3\n"
PIECES = [
    *("a", "--b=1", " ", " ", " ", "\\\n", "\\ ", "\\$", "''", '""', "'c \"$A'", '"d \'e"', '"\\"\\n"', "é", "a#"),
    *("${A}", '"$A"', "${B}", '"$B"', "${C}", '"${L[@]}"', "${L[@]}", '"${L[*]}"', "$((N*2+1))", "${A:-w}", "`# c`"),
]
NOISE = [
    *PIECES,
    *("\n", "\n", "\r\n", "'", '"', "`", "$(", "${", "(", ")", "{ ", "}", "((", "<<E", "\nE\n", "<", "2>&1", "\\"),
    *("if ", "fi", "else ", "case ", ";;", "for ", "done", "&&", "||", "|", "&", ";", "#", "X=", "X=(", "cd ", "$"),
    *("\npython t.py ", "\nsrun ", "torchrun ", "--nnodes=2 ", "-N", "bash -c ", "\n#SBATCH -n 4", "\n --x", "\0", "²"),
]


class NoScripts:
    def parser(self, launch):
        return None

    def sets_variable(self, launch, name):
        return False

    def loader(self, launch):
        return None


def check(text):
    return check_shell(LaunchFile(PATH, text), NoScripts())


@pytest.mark.parametrize("seed", range(4))
def test_arguments_are_those_that_bash_makes(seed):
    choose = random.Random(seed)
    lines = ["show " + "".join(choose.choices(PIECES, k=choose.randint(1, 8))) + " end" for _ in range(500)]
    text = PRELUDE + "\n".join(lines)
    output = subprocess.check_output(["bash"], input="show() { printf '<%s>' \"$@\"; echo; }\n" + text, text=True)
    commands = [command for command in LaunchFile(PATH, text).commands if command.arguments]
    ours = ["".join(f"<{one.text}>" for one in command.arguments[1:]) for command in commands]
    assert list(zip(lines, ours, strict=True)) == list(zip(lines, output.splitlines(), strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_noise_gives_only_places_and_fixes_within_the_text(seed):
    choose = random.Random(seed)
    for _ in range(1_500):
        text = "".join(choose.choices(NOISE, k=choose.randint(1, 30)))
        lines = text.split("\n")
        for finding in check(text):
            line, column, end_line, end_column = finding.span
            assert (1, 1) <= (line, column) <= (end_line, end_column), text
            assert end_column <= len(lines[end_line - 1]) + 1, text
            assert all(apply_edits(text, fix.edits) != text for fix in finding.fixes), text


@pytest.mark.parametrize(
    "piece",
    [
        *("$(", '"$(', "${", "( ", "{ ", "if a; then ", "while a; do ", "a && ", "`", "\\\n", "<<E ", "1", "$'", " #"),
        *("X=$X$X.\n", 'L=("${L[@]}" "${L[@]}" a)\n', "srun ", "bash -c ", "a=1 ", "python t.py \\ \n", "$X "),
        *("a\n#SBATCH -n 1\n", "torchrun --nnodes 2 t.py\n", "python a\\\n--b ", "# trainlint: ignore["),
    ],
)
def test_large_and_deeply_nested_input_ends(piece):
    """Work that grew with the square of this size, or doubled with each line, would not."""
    text = "CUDA_VISIBLE_DEVICES=0 torchrun --nproc_per_node 2 t.py\nX=a\nL=()\n" + piece * (60_000 // len(piece))
    assert check(text)[0].rule == "launch-process-count"
