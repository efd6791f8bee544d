"""What holds for any text, tried on seeded mutations of scripts with every kind of fault."""

import random
import subprocess
from collections import Counter

import pytest

from tests.launch.support import PATH, check
from trainlint.launch import check_backend
from trainlint.text import apply_edits

SCRIPTS = [
    "#!/bin/bash\n#SBATCH -N 2\n#SBATCH -c 2\nset -e\n#SBATCH --gres=gpu:2\n#SBATCH -t 9\n"
    "srun torchrun --nnodes=2 --master_addr=localhost --nproc_per_node 4 t.py --batch_size 8\n",
    "if true; then\n  python t.py \\ \n    --lr 1 \\\n    # --workers 2 \\\n    --log-dir x\nfi\n",
    "for n in 1 2; do\n  python t.py --lr $n\n    --workers 2\n    --log_dir 'a b'\ndone\n",
    'CUDA_VISIBLE_DEVICES=0,1 torchrun --nproc_per_node="4" t.py \\ # why\n  --lr 1\\\n--workers 2 > log 2>&1\n',
    "python t.py \\\n  --lr 1 \\\npython t.py \\\n\n  --lr 2 | tee log\n",
    '#SBATCH -N 2\nexport MASTER_ADDR=localhost\nsrun bash -c "python t.py --lr 1"\ncat <<E\n--x\nE\n',
]
NOISE = [
    *(" ", " ", "\t", "\n", "\n", "\\\n", " \\\n", "\\ ", "\r\n", "\r", "\\", "'", '"', "''", "`", "`# c`", "#"),
    *("$(", "${", "(", ")", "{ ", "}", "((", "$((N*2))", "$A", '"${L[@]}"', "<<E", "\nE\n", "<", "2>&1", "$", "=", "-"),
    *(" # c", "cd ", "\npython t.py ", "\xa0", "\f"),
    *("if ", "fi", "else ", "case ", ";;", "for ", "done", "&&", "||", "|", "&", ";", "A=", "L=("),
    *("\nsrun ", "torchrun ", "--nnodes=2 ", "-N", "bash -c ", "\n#SBATCH -n 4", "\n --x", "\0", "²", "训"),
]
BACKEND = 'backend: "PaddleCloud"\ncluster_type: k8s\nsubmit:\n  k8s_trainers: 2\n  start_cmd: run -m ./config.yaml\n'
CONFIG = "mode: [r]\nrunner:\n- name: r\n  class: cluster_train\n  fleet_mode: collective\n  device: gpu\n"
YAML_NOISE = [*" \t\n\r:-[]{},#'\"|>?\0训\x85", "&a ", "*a", "!!int ", "---\n", '"\\U99999999"', "<<: ", "%YAML 9"]


def mutated(text, noise, choose):
    for _ in range(choose.randint(0, 4)):
        ends = [at for at, character in enumerate(text) if character in " \n"]
        at = choose.choice([choose.randint(0, len(text)), choose.choice(ends or [0])])
        text = text[:at] + choose.choice(["", *choose.choices(noise, k=4)]) + text[at + choose.choice([0, 0, 1, 9]) :]
    return text


def is_inside(span, text):
    lines = text.split("\n")
    ends = (span[:2], span[2:])
    return ends[0] <= ends[1] and all(1 <= n <= len(lines) and 1 <= c <= len(lines[n - 1]) + 1 for n, c in ends)


def parses(text):
    return subprocess.run(["bash", "-n"], input=text.encode(), capture_output=True).returncode == 0


def try_script(text, *, with_bash):
    """The rules whose fixes were tried."""
    findings, fixed_rules = check(text), []
    for finding in findings:
        places = [finding, *finding.related, *(edit for fix in finding.fixes for edit in fix.edits)]
        assert all(is_inside(place.span, text) for place in places if place.path == PATH), text
        for fix in finding.fixes:
            fixed = apply_edits(text, fix.edits)
            offered = [again for one in check(fixed) for again in one.fixes]
            # It may be offered again where the like of it has moved into its place.
            like = Counter(again.title for again in offered)[fix.title]
            assert fix not in offered or like < sum(f.title == fix.title for one in findings for f in one.fixes), text
            assert not with_bash or parses(fixed) or not parses(text), text
            fixed_rules.append(finding.rule)
    return fixed_rules


@pytest.mark.parametrize(("rounds", "with_bash"), [(1200, False), (250, True)])
def test_places_are_in_the_text_and_a_fix_parses_and_is_not_offered_again(rounds, with_bash):
    choose = random.Random(rounds)
    texts = (mutated(choose.choice(SCRIPTS), NOISE, choose) for _ in range(rounds))
    assert len({rule for text in texts for rule in try_script(text, with_bash=with_bash)}) == 5


def test_noise_alone():
    choose = random.Random(0)
    texts = ("".join(choose.choices(NOISE, k=choose.randint(1, 30))) for _ in range(2500))
    assert [rule for text in texts for rule in try_script(text, with_bash=False)]


def try_backend(text, config):
    findings = check_backend(PATH, text, lambda path: config)
    for finding in findings:
        assert is_inside(finding.span, text) and all(is_inside(one.span, config) for one in finding.related), text
        for fix in finding.fixes:
            assert not check_backend(PATH, apply_edits(text, fix.edits), lambda path: config), text
    return len(findings)


def test_any_backend_file():
    choose = random.Random(0)
    assert sum(try_backend(*(mutated(text, YAML_NOISE, choose) for text in (BACKEND, CONFIG))) for _ in range(600))
