"""What a job asks of Slurm, in its `#SBATCH` directives and on `srun`'s command line."""

import re
from typing import NamedTuple

from trainlint.launch.options import CommandOptions, split_options
from trainlint.launch.syntax import SimpleCommand, Syntax
from trainlint.launch.words import Argument

SWITCHES = frozenset(
    {
        *("exclusive", "exact", "overlap", "label", "l", "unbuffered", "u", "verbose", "v", "quiet", "Q", "pty"),
        *("kill-on-bad-exit", "K", "overcommit", "O", "oversubscribe", "s", "preserve-env", "E", "no-kill", "k"),
        *("requeue", "no-requeue", "contiguous", "multi-prog", "whole", "immediate", "I", "disable-status", "X"),
    }
)
_NEXT_COMPONENT = re.compile(r"#SBATCH[ \t]+(?i:hetjob|packjob)\b")
_DIRECTIVE = re.compile(rf"#SBATCH[ \t]+-|{_NEXT_COMPONENT.pattern}")
_GPU_OPTIONS = ("gres", "gpus-per-node", "gpus", "G")


class Count(NamedTuple):
    number: int
    given: Argument


def count(argument: Argument | None) -> Count | None:
    return Count(argument.number, argument) if argument and argument.number else None


def directives(text: str, syntax: Syntax) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """The `#SBATCH` lines that sbatch reads, and those after the first command, which it ignores."""
    first = first_command(text, syntax)
    found = [
        (start, end)
        for start, end in syntax.comments
        if _DIRECTIVE.match(text, start) and (start == 0 or text[start - 1] == "\n")
    ]
    return [one for one in found if one[0] < first], [one for one in found if one[0] > first]


def first_command(text: str, syntax: Syntax) -> int:
    return next((one.start for one in syntax.row if isinstance(one, SimpleCommand)), len(text))


def requested(text: str, lines: list[tuple[int, int]]) -> list[CommandOptions]:
    """The options of each component of the job. Only a heterogeneous job has several."""
    components = [CommandOptions()]
    for start, end in lines:
        if _NEXT_COMPONENT.match(text, start):
            components.append(CommandOptions())
        found = re.finditer(r"\S+", text[start + 1 : end].partition("#")[0])
        words = [Argument(one[0], start + 1 + one.start(), start + 1 + one.end(), True) for one in found]
        components[-1].update(split_options(words[1:], SWITCHES)[0])
    return components


def component_of(components: list[CommandOptions], step: CommandOptions | None) -> CommandOptions:
    """The options of the component that runs a command: the first, or the one its `srun` names. Empty for several."""
    group = step.first("het-group", "pack-group") if step else None
    if group is None:
        return components[0]
    return components[group.number] if group.number is not None and group.number < len(components) else CommandOptions()


class Allocation:
    """`step` has the options of the `srun` that starts a command, if one does. None is a number that is not known."""

    def __init__(self, job: CommandOptions, step: CommandOptions | None = None) -> None:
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
        """A lower bound for the number of tasks on the fullest node."""
        each, total = self._option("ntasks-per-node", "tasks-per-node"), self._option("ntasks", "n")
        step = self.step or CommandOptions()
        if total is None or (step.first("ntasks-per-node", "tasks-per-node") and not step.first("ntasks", "n")):
            return count(each)
        nodes = self.nodes.number if self.nodes else None if self._option("nodes", "N") else else_nodes
        if total.number == 1:
            return Count(1, total)
        return Count(-(-total.number // nodes), total) if total.number and nodes else None

    @property
    def has_whole_nodes(self) -> bool:
        """Whether a bare `--exclusive` gives the job all CPUs and GPUs of its nodes. On a job step it does not."""
        exclusive = (self.job or self.step or CommandOptions()).first("exclusive")
        return exclusive is not None and exclusive.text not in ("user", "mcs")

    @property
    def gpus_per_node(self) -> Count | None:
        """How many GPUs a command sees."""
        step_asks = self.job and self.step and self.step.first(*_GPU_OPTIONS)
        bound_to_tasks = self.step is not None and self._option("gpus-per-task", "ntasks-per-gpu", "gpu-bind")
        return None if bound_to_tasks or (self.has_whole_nodes and not step_asks) else self.requested_gpus

    @property
    def requested_gpus(self) -> Count | None:
        """The GPUs requested on each node. A step's request replaces the job's, whichever option each uses."""
        if self.step is not None and not self.step.complete:
            return None
        options = self.step if self.step and self.step.first(*_GPU_OPTIONS) else self.job
        if gres := options.first("gres"):
            found = re.fullmatch(r"gpu(?::[A-Za-z0-9][\w.-]*)?:([1-9]\d{0,3})", gres.text.strip("\"'"))
            return Count(int(found[1]), gres) if found else None
        given = options.first("gpus-per-node")
        if given is None and self.nodes and self.nodes.number == 1:
            given = options.first("gpus", "G")
        found = re.fullmatch(r"(?:[\w.-]+:)?([1-9]\d{0,3})", given.text) if given else None
        return Count(int(found[1]), given) if found and given else None

    @property
    def cpus(self) -> Count | None:
        """The CPUs that one command may use: those of a task under `srun`, or else all of the job's on the node."""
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
