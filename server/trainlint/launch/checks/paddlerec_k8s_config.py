"""PaddleRec's `backend.yaml` asks PaddleCloud for something that the model's runner cannot do.

Collective mode on K8S takes one node with several GPUs. With more nodes the job is accepted and then fails in its
reader, with `cannot unpack non-iterable NoneType object`. PaddleRec 1.8 also refuses, on submission, collective mode on
CPUs, parameter servers on GPUs, and GPUs or collective mode on MPI.

The runner is the one that `mode` names in the configuration: the file after `-m` in `start_cmd`, else `config.yaml`,
beside the backend file. Only a runner of the class `cluster_train` is judged.

## Wrong
```yaml
cluster_type: k8s
submit:
  k8s_trainers: 2  # with fleet_mode: collective
```

## Right
```yaml
cluster_type: k8s
submit:
  k8s_trainers: 1
```

## Fix
Ask for one node. It is not safe: raise `k8s_gpu_card` to keep the number of GPUs.
"""

import os.path
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from trainlint.findings import Edit, Finding, Fix, Related, Severity, Span
from trainlint.launch.ignores import Ignores
from trainlint.text import LineIndex

RULE = "paddlerec-k8s-config"

MAX_CHARACTERS = 100_000


class _Node(NamedTuple):
    """A YAML node with its place. Aliases are never expanded, so a small file cannot stand for a large one."""

    lines: LineIndex
    node: object

    def get(self, key: str) -> "_Node":
        """Of a repeated key the last one counts, as in PyYAML."""
        pairs = [pair for pair in self._children() if isinstance(pair, tuple)]
        return _Node(self.lines, next((value for name, value in reversed(pairs) if name.value == key), None))

    def items(self) -> list["_Node"]:
        return [_Node(self.lines, one) for one in self._children() if not isinstance(one, tuple)]

    def _children(self) -> list[object]:
        value = getattr(self.node, "value", None)
        return value if isinstance(value, list) else []

    @property
    def text(self) -> str:
        value = getattr(self.node, "value", None)
        return value if isinstance(value, str) else ""

    @property
    def span(self) -> Span:
        start, end = (getattr(getattr(self.node, mark, None), "index", 0) for mark in ("start_mark", "end_mark"))
        return self.lines.span(start, end)


def _parse(text: str) -> _Node:
    import yaml

    try:
        node = yaml.compose(text, yaml.SafeLoader) if len(text) <= MAX_CHARACTERS else None
    except (yaml.YAMLError, RecursionError, ValueError):
        node = None
    return _Node(LineIndex(text), node)


def check(path: Path, text: str, read: Callable[[Path], str | None]) -> list[Finding]:
    """`read` gives the text of another file, or None."""
    backend = _parse(text)
    if backend.get("backend").text.upper() != "PADDLECLOUD":
        return []
    named = re.search(r"\s(?:-m|--model)[ =]+(\S+\.ya?ml)", backend.get("submit").get("start_cmd").text)
    config_path = Path(os.path.normpath(path.parent / (named[1] if named else "config.yaml")))
    config = _parse(read(config_path) or "")
    modes = [one.text for one in (config.get("mode"), *config.get("mode").items())]
    ignores = Ignores(enumerate(text.splitlines(), 1))
    return [
        finding
        for runner in config.get("runner").items()
        if runner.get("name").text in modes and runner.get("class").text.upper() == "CLUSTER_TRAIN"
        for finding in _judge(path, backend, config_path, runner)
        if not ignores.covers(RULE, finding.span.line, finding.span.line)
    ]


def _judge(path: Path, backend: _Node, config: Path, runner: _Node) -> Iterator[Finding]:
    cluster, trainers = backend.get("cluster_type"), backend.get("submit").get("k8s_trainers")
    mode, device = (runner.get("fleet_mode").text or "ps").lower(), (runner.get("device").text or "cpu").lower()
    chosen = runner.get("fleet_mode") if runner.get("fleet_mode").text else runner.get("name")
    related = (Related(config, chosen.span, "the runner is set up here"),)
    kind = cluster.text.lower()
    if (kind, mode, device) == ("k8s", "collective", "gpu"):
        if re.fullmatch(r"[2-9]|[1-9][0-9]+", trainers.text):
            message = (
                f"Collective mode on K8S takes one node, and this asks for {trainers.text}. "
                "Use one node, and raise `k8s_gpu_card` for more GPUs."
            )
            fix = Fix("Ask for one node", False, (Edit(path, trainers.span, "1"),))
            yield Finding(path, RULE, Severity.WARNING, message, trainers.span, related, (fix,))
    elif kind in ("k8s", "mpi") and mode in ("ps", "collective") and (mode, device) != ("ps", "cpu"):
        allowed = "`ps` on `cpu`" + (", or `collective` on `gpu`" if kind == "k8s" else "")
        message = (
            f"PaddleRec refuses `fleet_mode: {mode}` with `device: {device}` on {kind.upper()}. It takes {allowed}."
        )
        yield Finding(path, RULE, Severity.ERROR, message, cluster.span, related)
