"""What a job asks of Slurm, in its `#SBATCH` directives and on `srun`'s command line."""

import re
from typing import NamedTuple

from trainlint.launch.options import Options, split_options
from trainlint.launch.syntax import Simple, Syntax
from trainlint.launch.words import Argument

SWITCHES = frozenset(
    {
        *("exclusive", "exact", "overlap", "label", "l", "unbuffered", "u", "verbose", "v", "quiet", "Q", "pty"),
        *("kill-on-bad-exit", "K", "overcommit", "O", "oversubscribe", "s", "preserve-env", "E", "no-kill", "k"),
        *("requeue", "no-requeue", "contiguous", "multi-prog", "whole", "immediate", "I", "disable-status", "X"),
    }
)
_DIRECTIVE = re.compile(r"#SBATCH[ \t]+-")


class Count(NamedTuple):
    number: int
    given: Argument


def count(argument: Argument | None) -> Count | None:
    return Count(argument.number, argument) if argument and argument.number else None


def directives(text: str, syntax: Syntax) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Those that sbatch reads, and those after the first command, which it does not."""
    first = first_command(text, syntax)
    found = [
        (start, end)
        for start, end in syntax.comments
        if _DIRECTIVE.match(text, start) and (start == 0 or text[start - 1] == "\n")
    ]
    return [one for one in found if one[0] < first], [one for one in found if one[0] > first]


def first_command(text: str, syntax: Syntax) -> int:
    return next((one.start for one in syntax.row if isinstance(one, Simple)), len(text))


def requested(text: str, lines: list[tuple[int, int]]) -> Options:
    options = Options()
    for start, end in lines:
        found = re.finditer(r"\S+", text[start + 1 : end].partition("#")[0])
        words = [Argument(one[0], start + 1 + one.start(), start + 1 + one.end(), True) for one in found]
        options.update(split_options(words[1:], SWITCHES)[0])
    return options


class Allocation:
    """`step` has the options of the `srun` that starts a command, if one does. None is a number that is not known."""

    def __init__(self, job: Options, step: Options | None = None) -> None:
        self.job = job
        self.step = step

    def _option(self, *names: str) -> Argument | None:
        if self.step is not None and not self.step.complete:
            return None
        return (self.step.first(*names) if self.step else None) or self.job.first(*names)

    @property
    def nodes(self) -> Count | None:
        nodes, tasks = count(self._option("nodes", "N")), count(self._option("ntasks", "n"))
        return tasks if nodes and tasks and tasks.number < nodes.number else nodes

    def tasks_per_node(self, else_nodes: int | None = None) -> Count | None:
        """The least that the fullest node gets."""
        each, total = self._option("ntasks-per-node", "tasks-per-node"), self._option("ntasks", "n")
        step = self.step or Options()
        if total is None or (step.first("ntasks-per-node", "tasks-per-node") and not step.first("ntasks", "n")):
            return count(each)
        nodes = self.nodes.number if self.nodes else None if self._option("nodes", "N") else else_nodes
        if total.number == 1:
            return Count(1, total)
        return Count(-(-total.number // nodes), total) if total.number and nodes else None

    @property
    def gpus_per_node(self) -> Count | None:
        if gres := self._option("gres"):
            found = re.fullmatch(r"gpu(?::[A-Za-z0-9][\w.-]*)?:([1-9]\d{0,3})", gres.text.strip("\"'"))
            return Count(int(found[1]), gres) if found else None
        given = self._option("gpus-per-node")
        if given is None and self.nodes and self.nodes.number == 1:
            given = self._option("gpus", "G")
        found = re.fullmatch(r"(?:[\w.-]+:)?([1-9]\d{0,3})", given.text) if given else None
        return Count(int(found[1]), given) if found and given else None

    @property
    def cpus(self) -> Count | None:
        """What one command may use: a task's CPUs under `srun`, else all that the job has on the node."""
        each = count(self._option("cpus-per-task", "c"))
        if each is None or self._option("exclusive"):
            return None
        if self.step is not None or not self._option("ntasks", "n", "ntasks-per-node", "tasks-per-node"):
            return None if self._option("ntasks-per-gpu", "gpus-per-task") and self.step is None else each
        tasks = self.tasks_per_node(1)
        return Count(each.number * tasks.number, each.given) if tasks else None

    def variables(self) -> dict[str, tuple[str, ...]]:
        """What Slurm puts into the script's environment."""
        counts = {
            "SLURM_NNODES": self.nodes,
            "SLURM_JOB_NUM_NODES": self.nodes,
            "SLURM_NTASKS": count(self._option("ntasks", "n")),
            "SLURM_GPUS_ON_NODE": self.gpus_per_node,
            "SLURM_CPUS_PER_TASK": count(self._option("cpus-per-task", "c")),
        }
        return {"SLURM_SUBMIT_DIR": (".",)} | {name: (str(one.number),) for name, one in counts.items() if one}
