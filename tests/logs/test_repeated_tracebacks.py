"""Many ranks that print one traceback."""

import random
from itertools import chain

import pytest

from tests.logs.support import CALL, MAIN, OOM, STEP, check, frame_of, root, roots, steps, torchrun, traceback
from trainlint.logs.parsing.process_stream import ProcessStream
from trainlint.logs.reading import process_rows, repeated_tracebacks

LABELS = {
    "torch": "[rank{rank}]: ",
    "srun": "{rank:4}: ",
    "tee": "[default{rank}]:",
    "time stamps": "2025-03-01 10:30:{second:02}.123 [rank{rank}]: ",
    "pdsh": "node{node}: [rank{rank}]: ",
}


def lines_of(rank: int, label: str, error: str = OOM, frames: tuple = (MAIN, STEP, CALL)) -> list[str]:
    text = traceback(f"{error} GPU {rank % 8}, pid {700 + rank}, at {hex(rank * 7919)}.", *frames)
    prefix = label.format(rank=rank, second=rank % 60, node=rank // 8)
    return [prefix + line for line in text.splitlines(True)]


def one_by_one(ranks: list[list[str]]) -> str:
    return "".join(chain(*ranks))


def in_lockstep(ranks: list[list[str]]) -> str:
    return "".join(chain(*zip(*ranks, strict=True)))


def shuffled(ranks: list[list[str]]) -> str:
    turns = [rest for lines in ranks for rest in [iter(lines)] * len(lines)]
    random.Random(0).shuffle(turns)
    return "".join(map(next, turns))


ORDERS = [one_by_one, in_lockstep, shuffled]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("label", LABELS)
def test_1024_ranks_give_one_root_and_few_lines_are_parsed(order, label: str, monkeypatch: pytest.MonkeyPatch) -> None:
    parsed, read = [], ProcessStream.read
    monkeypatch.setattr(
        ProcessStream, "read", lambda self, line, prefix: (parsed.append(line), read(self, line, prefix))
    )
    found = root(steps(1, 9) + order([lines_of(rank, LABELS[label]) for rank in range(1024)]) + torchrun())
    assert (found.log.ranks, found.log.count, frame_of(found)) == (tuple(range(1024)), 1024, ("engine.py", 41))
    assert len(parsed) < 100


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("label", [*LABELS.values(), ""])
def test_the_findings_are_those_of_parsing_every_copy(order, label: str, monkeypatch: pytest.MonkeyPatch) -> None:
    ranks = [lines_of(rank, label, "RuntimeError: Connection closed by peer") for rank in range(40)]
    ranks[7] = lines_of(7, label)
    ranks[39] = lines_of(39, label, frames=(MAIN, (STEP[0], 42, *STEP[2:]), CALL))
    log = steps(1, 9) + order(ranks) + torchrun()
    found = check(log)
    monkeypatch.setattr(repeated_tracebacks, "FEWEST_COPIES", 1 << 30)
    assert found == check(log)


def test_the_copies_of_two_runs_are_two_roots() -> None:
    run = "nohup: ignoring input\n" + steps(1, 9) + in_lockstep([lines_of(rank, LABELS["torch"]) for rank in range(32)])
    assert [found.log.count for found in roots(run + run)] == [32, 32]


def test_copies_without_labels_are_counted() -> None:
    assert root(one_by_one([lines_of(rank, "") for rank in range(1024)])).log.count == 1024


@pytest.mark.parametrize("order", ORDERS)
def test_the_findings_do_not_depend_on_how_the_text_is_sliced(order, monkeypatch: pytest.MonkeyPatch) -> None:
    log = steps(1, 9) + order([lines_of(rank, LABELS["pdsh"]) for rank in range(40)]) + torchrun()
    found = check(log)
    monkeypatch.setattr(process_rows, "_SLICE", 100)
    assert found == check(log)
