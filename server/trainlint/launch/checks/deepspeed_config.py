"""A DeepSpeed configuration is not valid JSON, contradicts itself, or does not match the command that uses it.

DeepSpeed needs `train_batch_size` to be `train_micro_batch_size_per_gpu` times `gradient_accumulation_steps` times the
number of processes. It refuses a repeated key, and `fp16` together with `bf16`. The Trainer of Transformers reads the
file as strict JSON, and refuses a value that differs from its own flag unless the value is `"auto"`.

A file is checked if its name is like `ds_config.json`, `zero3.json` or `deepspeed.json`, or if you pass its path. A
command is checked if it has `--deepspeed FILE` or `--deepspeed_config FILE`.

## Wrong
```json
{"train_batch_size": 30, "train_micro_batch_size_per_gpu": 4}
```

## Right
```json
{"train_batch_size": 32, "train_micro_batch_size_per_gpu": 4}
```
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from trainlint.findings import Finding, Related, Severity, Span
from trainlint.launch.file import LaunchFile
from trainlint.launch.launchers import DEEPSPEED, TORCH_LAUNCH, TORCHRUN, Launch, devices
from trainlint.launch.script_facts import ScriptFacts
from trainlint.launch.words import Argument
from trainlint.launch.yaml_nodes import MAX_CHARACTERS, NoYamlError, parse
from trainlint.messages import Message
from trainlint.text import LineIndex

RULE = "deepspeed-config"

_TOTAL, _MICRO, _STEPS = "train_batch_size", "train_micro_batch_size_per_gpu", "gradient_accumulation_steps"
_OWN_KEY = re.compile(rf'"(?:{_TOTAL}|{_MICRO}|zero_optimization|fp16|bf16)"\s*:')
_PLACEHOLDER = re.compile(r"\$|\{\{|:\s*[A-Z]\w*_[A-Z]")
_SHARES_MODEL = re.compile(r"parallel|pipe|elastic|(?<![a-z])[tpsm]p[_-]size")
# The keys that have to agree with a flag of the Trainer.
_FLAGS = {
    _MICRO: "per_device_train_batch_size",
    _STEPS: "gradient_accumulation_steps",
    "gradient_clipping": "max_grad_norm",
    "optimizer.params.lr": "learning_rate",
    "optimizer.params.eps": "adam_epsilon",
    "optimizer.params.weight_decay": "weight_decay",
    "scheduler.params.warmup_max_lr": "learning_rate",
    "fp16.enabled": "fp16",
    "bf16.enabled": "bf16",
}
# With these flags a key may differ.
_LIFTED_BY = {_MICRO: "auto_find_batch_size", "fp16.enabled": "fp16_full_eval", "bf16.enabled": "bf16_full_eval"}


class _Config:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self._text = path, text
        self.repeated: list[str] = []
        self.error: json.JSONDecodeError | None = None
        self._data: object = None
        try:
            self._data = json.loads(text, object_pairs_hook=self._as_dict) if len(text) <= MAX_CHARACTERS else None
        except json.JSONDecodeError as error:
            self.error = error
        except (RecursionError, ValueError):
            pass

    def _as_dict(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        self.repeated += [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        return dict(pairs)

    def number(self, key: str) -> float | None:
        """None for `"auto"`, and for a key that is missing. True and false count as numbers."""
        found = self._data
        for part in key.split("."):
            found = found.get(part) if isinstance(found, dict) else None
        return found if isinstance(found, (int, float)) else None

    def span(self, key: str) -> Span:
        try:
            node = parse(self._text.replace("\t", " "))
        except NoYamlError:
            node = parse("")
        for part in key.split("."):
            node = node.get(part)
        return node.span

    def finding(self, key: str, message: Message, severity: Severity = Severity.ERROR) -> Finding:
        return Finding(self.path, RULE, severity, message, self.span(key))

    def related(self, key: str) -> Related:
        return Related(self.path, self.span(key), Message("`{key}` is set here", key=key))


def check_file(path: Path, text: str, is_read_loosely: Callable[[], bool]) -> Iterator[Finding]:
    """`is_read_loosely` says whether only DeepSpeed itself reads it, which allows comments and spare commas."""
    if not _OWN_KEY.search(text):
        return
    config = _Config(path, text)
    if config.error and not _PLACEHOLDER.search(text):
        message = Message(
            "This is not valid JSON, so Transformers and Accelerate cannot read it: {reason}.", reason=config.error.msg
        )
        severity = Severity.INFO if is_read_loosely() else Severity.WARNING
        yield Finding(path, RULE, severity, message, LineIndex(text).span(config.error.pos, config.error.pos))
    for key in dict.fromkeys(config.repeated) if not config.error else ():
        message = Message("`{key}` is set twice. DeepSpeed refuses that, and the Trainer uses the last value.", key=key)
        yield config.finding(key, message, Severity.ERROR if is_read_loosely() else Severity.WARNING)
    if config.number("fp16.enabled") and config.number("bf16.enabled"):
        yield config.finding("bf16.enabled", Message("`fp16` and `bf16` cannot both be enabled."))
    if not _fits(config, 1, is_exact=False):
        message = Message("`train_batch_size` is not a multiple of the micro batch size times the accumulation steps.")
        yield config.finding(_TOTAL, message)


def _fits(config: _Config, processes: int, *, is_exact: bool, given: Mapping[str, Argument] = {}) -> bool:
    """`given` has the Trainer's flag for a key, which fills in an `"auto"`."""
    total, micro, steps = (
        config.number(key) or (_number(given[key]) if key in given else None) for key in (_TOTAL, _MICRO, _STEPS)
    )
    product = (micro or 1) * (steps or 1) * processes
    return not total or (total == product if is_exact and micro and steps else total % product == 0)


def check(file: LaunchFile, launch: Launch, scripts: ScriptFacts) -> Iterator[Finding]:
    flags = _flags_of(launch)
    named = flags.get("deepspeed_config") or flags.get("deepspeed")
    found = scripts.data_file(launch, named) if named and named.text.endswith(".json") else None
    if named is None or found is None:
        return
    config, processes = _Config(*found), _processes(launch)
    is_divided = _SHARES_MODEL.search(" ".join((*flags, found[1])))
    is_trainer = "deepspeed_config" not in flags and "output_dir" in flags
    given = {key: flags[flag] for key, flag in _FLAGS.items() if is_trainer and flag in flags}
    given = {key: value for key, value in given.items() if _LIFTED_BY.get(key) not in flags}
    if (
        processes
        and not is_divided
        and _fits(config, 1, is_exact=False)
        and not _fits(config, processes, is_exact=True, given=given)
    ):
        message = Message(
            "`train_batch_size` in {name} is not the micro batch size times the accumulation steps times the number "
            "of processes ({count}).",
            count=processes,
            name=config.path.name,
        )
        yield file.finding(RULE, Severity.WARNING, named, message, config.related(_TOTAL))
    for key, ours in given.items():
        if (theirs := config.number(key)) is not None and _number(ours) not in (None, theirs):
            message = Message(
                "`--{flag}` differs from `{key}` in {name}, which is {value}, so the Trainer stops with an error. "
                'Write `"auto"` in the file.',
                flag=_FLAGS[key],
                key=key,
                name=config.path.name,
                value=json.dumps(theirs),
            )
            yield file.finding(RULE, Severity.WARNING, ours, message, config.related(key))


def _flags_of(launch: Launch) -> dict[str, Argument]:
    """The value of each flag of the script. A switch has itself as its value."""
    found = {}
    for argument, following in zip(launch.arguments, (*launch.arguments[1:], None), strict=False):
        if argument.text.startswith("--"):
            flag, equals, _ = argument.text.partition("=")
            value = following if following and not following.text.startswith("--") else argument
            found[flag[2:].replace("-", "_")] = argument.cut(len(flag) + 1) if equals else value
    return found


def _number(value: Argument) -> float | None:
    try:
        return float({"true": "1", "false": "0"}.get(value.text.lower(), "1" if value.text[:2] == "--" else value.text))
    except ValueError:
        return None


def _processes(launch: Launch) -> int | None:
    """On all nodes together. DeepSpeed's launcher takes the number of nodes from a host file, if there is one."""
    options, on_node = launch.options, launch.processes
    if launch.launcher not in (DEEPSPEED, TORCHRUN, TORCH_LAUNCH) or not options.complete:
        return None
    nodes = options.first("nnodes", "nnode", "num-nodes")
    if launch.launcher == DEEPSPEED:
        if (only := options.first("include", "i")) and only.text.startswith("localhost:"):
            on_node = devices(only.cut(len("localhost:")))
        elif options.first("hostfile", "H", "include", "i", "exclude", "e") and not (nodes and on_node):
            return None
    count = nodes.number if nodes else 1
    return on_node.number * count if on_node and count else None
