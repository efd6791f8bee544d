"""Input beyond the limits of docs/launch.md. Work that doubled with each line would not end."""

from tests.launch.support import PATH, check
from tests.launch.test_properties import BACKEND, CONFIG
from tests.logs.capped import capped
from trainlint.launch import check_backend

START = "CUDA_VISIBLE_DEVICES=0 torchrun --nproc_per_node 2 t.py\nX=a\nL=()\n"
LARGE = f"Y={'y ' * 4000!r}\n" + "".join(f"V{n}=1\n" for n in range(490))
PIECES = [
    *("$(", '"$(', "${", "( ", "{ ", "if a; then ", "while a; do ", "a && ", "`", "\\\n", "<<E ", "1", "$'", " #"),
    *("X=$X$X.\n", 'L=("${L[@]}" "${L[@]}" a)\n', "srun ", "bash -c ", "a=1 ", "python t.py \\ \n", "$X ", "{ };"),
    *("a\n#SBATCH -n 1\n", "torchrun --nnodes 2 t.py\n", "python a\\\n--b ", "# trainlint: ignore["),
    *("a=$Y ", "a=($Y) ", 'bash -c "$Y"\n', "python t.py --x$Y\n"),
]


def outcomes(size=20_000):
    found = {piece: check(START + LARGE + piece * (size // len(piece)))[0].rule for piece in PIECES}
    laughs = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(200))
    aliases = f"r: &r {{{'k: 1, ' * 4000}}}\nmode: r\nrunner: [{'*r, ' * 8000}]\n"
    backends = {"laughs": (laughs + BACKEND, CONFIG), "aliases": (BACKEND, aliases), "deep": (BACKEND, "- " * 9000)}
    found |= {name: len(check_backend(PATH, text, lambda _, c=config: c)) for name, (text, config) in backends.items()}
    return found | {"too long": len(check(START + "#" * 1_000_000))}


def test_what_comes_before_a_limit_is_still_checked():
    expected = dict.fromkeys(PIECES, "launch-process-count") | {"laughs": 1, "aliases": 0, "deep": 0, "too long": 0}
    assert capped(__name__, 200) == expected
