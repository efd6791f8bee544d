"""Runs DeepSpeed and the Trainer on a CPU, and compares what they refuse with what trainlint reports.

    pip install deepspeed
    python tools/prove_deepspeed.py

Each case trains one step as rank 0 of PyTorch's fake process group, so it opens no socket. This is not a test, as
DeepSpeed takes a minute to build, and every test that imports Transformers would then import it too.
"""

import importlib
import json
import os
import runpy
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from trainlint.findings import Severity
from trainlint.link.script_checker import ScriptChecker
from trainlint.settings import Settings
from trainlint.workspace.files import Workspace

ENGINE = """import argparse, deepspeed, torch
parser = deepspeed.add_config_arguments(argparse.ArgumentParser())
parser.add_argument("--local_rank", type=int, default=0)
model = torch.nn.Linear(2, 2)
deepspeed.initialize(args=parser.parse_args(), model=model)
"""
TRAINER = """import transformers
arguments = {arguments}
config = transformers.LlamaConfig(
    vocab_size=4, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2
)
data = [dict(input_ids=[1, 2, 3], labels=[1, 2, 3])] * 64
trainer = transformers.Trainer(transformers.LlamaForCausalLM(config), arguments, train_dataset=data, eval_dataset=data)
trainer.train()
assert "DeepSpeed" in type(trainer.model_wrapped).__name__
"""
PARSED = "transformers.HfArgumentParser(transformers.TrainingArguments).parse_args_into_dataclasses()[0]"

TOTAL, MICRO, STEPS = "train_batch_size", "train_micro_batch_size_per_gpu", "gradient_accumulation_steps"
ZERO: dict[str, object] = {"zero_optimization": {"stage": 0}}
AUTO = {TOTAL: "auto", MICRO: "auto", STEPS: "auto", **ZERO}


class Case(NamedTuple):
    """Without `arguments` the script calls DeepSpeed itself. With them it gives these to a Trainer."""

    config: dict[str, object] | str
    arguments: dict[str, object] | None = None
    as_flags: bool = False
    processes: int = 1
    is_harm_silent: bool = False  # it runs, but a setting is lost

    def files(self) -> tuple[dict[str, str], list[str]]:
        """The project's files, and the script's command line."""
        script, flags = ENGINE, ["--deepspeed", "--deepspeed_config", "ds_config.json"]
        if self.arguments is not None:
            given = {"output_dir": "out", "deepspeed": "ds_config.json", "max_steps": 1, **self.arguments}
            written = ", ".join(f"{name}={value!r}" for name, value in given.items())
            script = TRAINER.format(arguments=PARSED if self.as_flags else f"transformers.TrainingArguments({written})")
            flags = [word for name, value in given.items() for word in (f"--{name}", str(value))] * self.as_flags
        config = self.config if isinstance(self.config, str) else json.dumps(self.config)
        command = f"deepspeed --num_gpus {self.processes} train.py {' '.join(flags)}\n"
        return {"train.py": script, "ds_config.json": config, "run.sh": command}, ["train.py", *flags]


def adam(**values: object) -> dict[str, object]:
    return {"optimizer": {"type": "AdamW", "params": {"torch_adam": True, **values}}}


def warmup(rate: object) -> dict[str, object]:
    return {"scheduler": {"type": "WarmupLR", "params": {"warmup_max_lr": rate, "warmup_num_steps": "auto"}}}


def cases() -> Iterator[Case]:
    for text in ('{"train_batch_size": 8,}', '{"train_batch_size": 8 // all\n}'):
        yield from (Case(text), Case(text, {}))
    twice = '{"train_batch_size": 4, "train_batch_size": 8, "zero_optimization": {"stage": 0}}'
    yield from (Case(twice), Case(twice, {}, is_harm_silent=True))
    yield Case({TOTAL: 8, "fp16": {"enabled": True}, "bf16": {"enabled": True}})
    sizes: list[dict[str, object]] = [{MICRO: 4, STEPS: 2}, {MICRO: 4}, {STEPS: 3}, {MICRO: 5}, {}]
    yield from (Case({TOTAL: 24, **more}, processes=count) for more in sizes for count in (1, 3, 5))
    batch: dict[str, object] = {"per_device_train_batch_size": 4, STEPS: 2}
    yield from (Case(AUTO | {TOTAL: 16}, batch, True, count) for count in (1, 2, 4))
    for as_flags in (False, True):
        for name, ours, other, config in (
            ("per_device_train_batch_size", 4, 2, lambda value: {MICRO: value}),
            (STEPS, 4, 2, lambda value: {STEPS: value}),
            ("max_grad_norm", 0.5, 1.0, lambda value: {"gradient_clipping": value}),
            ("learning_rate", 1e-4, 1e-3, lambda value: adam(lr=value)),
            ("learning_rate", 1e-4, 1e-3, warmup),
            ("weight_decay", 0.1, 0, lambda value: adam(weight_decay=value)),
            ("adam_epsilon", 1e-6, 1e-8, lambda value: adam(eps=value)),
            ("fp16", False, True, lambda value: {"fp16": {"enabled": value}}),
            ("bf16", False, True, lambda value: {"bf16": {"enabled": value}}),
        ):
            yield from (Case(AUTO | config(value), {name: ours}, as_flags) for value in (other, ours, "auto"))
        yield Case({MICRO: 2, **ZERO}, {"per_device_train_batch_size": 4, "auto_find_batch_size": True}, as_flags)
        yield Case(AUTO | {STEPS: 2}, {STEPS: 4, "auto_find_batch_size": True}, as_flags)
        yield Case(AUTO | {"bf16": {"enabled": True}}, {"bf16": False, "bf16_full_eval": True}, as_flags)
    defaults: list[dict[str, object]] = [{MICRO: 2}, {MICRO: 8}, {STEPS: 2}, {"gradient_clipping": 0.5}]
    yield from (Case(AUTO | more, {}) for more in (*defaults, adam(eps=1e-6), adam(weight_decay=0.1)))
    best = {"load_best_model_at_end": True, "eval_strategy": "steps"}
    yield from (Case(AUTO, best | {"save_only_model": True}), Case(AUTO, {"fsdp": "full_shard"}))


def reported(folder: Path) -> list[str]:
    checker = ScriptChecker(Workspace())
    report = checker.check([(folder / "train.py", Settings())])
    report.add(checker.check_launch_files((folder / name, Settings()) for name in ("run.sh", "ds_config.json")))
    return [f"{one.severity.value} {one.rule}" for one in report.findings if one.severity is not Severity.INFO]


def refusal(folder: Path, command: list[str], processes: int) -> str:
    """The error of a run in a fork, or nothing."""
    if child := os.fork():
        os.waitpid(child, 0)
        return (folder / "error").read_text()
    try:
        os.chdir(folder)
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        sys.argv = command
        torch, transformers = sys.modules["torch"], sys.modules["transformers"]
        torch.distributed.init_process_group("fake", rank=0, world_size=processes, store=torch.distributed.HashStore())
        # Without a GPU, Accelerate counts no processes and Transformers allows no bf16.
        transformers.TrainingArguments.world_size = processes
        sys.modules["transformers.training_args"].__dict__["is_torch_bf16_gpu_available"] = lambda: True
        Path("error").write_text("")
        runpy.run_path("train.py")
    except BaseException as error:
        Path("error").write_text(" ".join(repr(error).split())[:150])
    finally:
        os._exit(0)


def main() -> None:
    os.environ.update(DS_ACCELERATOR="cpu", LOCAL_RANK="0", OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1")
    for name in (
        *("torch.testing._internal.distributed.fake_pg", "deepspeed"),
        *("transformers.trainer", "transformers.models.llama.modeling_llama"),
    ):
        importlib.import_module(name)
    sys.modules["deepspeed.ops"].__compatible_ops__.clear()  # or it would compile its own collectives
    wrong = 0
    for case in cases():
        files, command = case.files()
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / ".git").mkdir()
            for name, text in files.items():
                (folder / name).write_text(text)
            found, error = reported(folder), refusal(folder, command, case.processes)
        is_right = bool(found) == bool(error or case.is_harm_silent)
        is_right &= bool(error) or not any(one.startswith("error") for one in found)
        wrong += not is_right
        print("right" if is_right else "WRONG", *case[:4], found, error or "It runs.", flush=True)
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
