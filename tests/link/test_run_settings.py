"""The launch file, DeepSpeed's JSON and the script choose the advice for a log."""

import json

import pytest

from tests.link.test_failure_sources import diagnose, traceback

OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
PORT = "RuntimeError: The server socket has failed to listen on any local network address. port: 29500, EADDRINUSE"
KILL = "slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.\n"
SCRIPT = (
    "import torch\nfrom data import model, samples\n"
    "for x in torch.utils.data.DataLoader(samples, batch_size={size}):\n    model(x)\n"
)
DEEPSPEED = {"run.sh": "deepspeed train.py --deepspeed ds.json\n"}
OFFLOAD = {"offload_optimizer": {"device": "cpu"}}
JOB = "#!/bin/bash\n#SBATCH --mem=16G\n#SBATCH --gres=gpu:2\n#SBATCH -o logs/{name}\n"
JOB += "torchrun --nproc_per_node=4 train.py\n"


def failed(error):
    return traceback(("/far/train.py", 4, "<module>", "model(x)"), error=error)


def missing(module):
    return failed(f"ModuleNotFoundError: No module named '{module}'")


def zero(stage, **others):
    config = {"train_micro_batch_size_per_gpu": 1, "zero_optimization": {"stage": stage, **others}}
    return DEEPSPEED | {"ds.json": json.dumps(config)}


CASES = {
    "the script's batch": ({"train.py": SCRIPT.format(size=1)}, failed(OOM), "Shorten", "Lower the batch"),
    "a larger batch": ({"train.py": SCRIPT.format(size=8)}, failed(OOM), "Lower the batch", "already 1"),
    "the command's batch": ({"run.sh": "python train.py --batch_size 1\n"}, failed(OOM), "Shorten", "Lower the batch"),
    "commands that differ": (
        {"run.sh": "python train.py --batch_size 1\npython train.py --batch_size 8\n"},
        failed(OOM),
        "Lower the batch",
        "already 1",
    ),
    "another script": ({"run.sh": "python pretrain.py --batch_size 1\n"}, failed(OOM), "Lower the batch", "already 1"),
    "the log knows better": (
        {"run.sh": "python train.py --batch_size 1\n"},
        "Namespace(batch_size=8)\n" + failed(OOM),
        "Lower the batch",
        "already 1",
    ),
    "a module in src": ({"src/birds/__init__.py": ""}, missing("birds"), "PYTHONPATH=src ", "PACKAGE"),
    "a module at the root": ({"birds/nets/a.py": ""}, missing("birds.nets"), "PYTHONPATH=. ", "PACKAGE"),
    "a module that is not there": ({"models/a.py": ""}, missing("models.b"), "git pull", "PACKAGE"),
    "a library": ({}, missing("einops"), "Install it with that Python", "no file of that name"),
    "a file named after a library": (
        {"loggers/__init__.py": "", "loggers/wandb.py": ""},
        missing("wandb"),
        "Install it with that Python",
        "The project has",
    ),
    "stage 2": (zero(2), failed(OOM), "Shard the model", "Lower the batch"),
    "stage 2, offloaded": (zero(2, **OFFLOAD), failed(OOM), "already offloaded", "offload the optimizer"),
    "stage 3": (zero(3), failed(OOM), "offload_optimizer", "Shard the model"),
    "stage 3, offloaded": (zero(3, **OFFLOAD), failed(OOM), "LoRA", "offload"),
    "broken JSON": (DEEPSPEED | {"ds.json": "{"}, failed(OOM), "Lower the batch", "already"),
    "offloading fills main memory": (zero(2, **OFFLOAD), failed("MemoryError"), "offload_optimizer", "`--mem="),
    "this job's memory": ({"run.sh": JOB.format(name="%x.log")}, KILL, "Raise `--mem` above 16G", "offload"),
    "another job's memory": ({"run.sh": JOB.format(name="%x.out")}, KILL, "give the job more memory", "16G"),
    "too few GPUs": (
        {"run.sh": JOB.format(name="%x.out")},
        failed("RuntimeError: CUDA error: invalid device ordinal"),
        "processes to 2",
        "LOCAL_RANK",
    ),
    "an ignored port": (
        {"run.sh": "export MASTER_PORT=29611\ntorchrun train.py\n"},
        failed(PORT),
        "`--master_port=29611` to torchrun",
        "accelerate",
    ),
    "a port without a launcher": (
        {"run.sh": "export MASTER_PORT=29611\npython train.py\n"},
        failed(PORT),
        "Choose another",
        "ignores",
    ),
}


@pytest.mark.parametrize(("files", "log", "step", "left_out"), CASES.values(), ids=CASES)
def test_the_project_chooses_the_advice(tmp_path, files, log, step, left_out):
    root, _ = diagnose(tmp_path, {"train.py": SCRIPT.format(size="model.size"), **files}, log)
    assert step in " ".join(root["advice"]["steps"][:3])
    assert left_out not in " ".join(root["advice"]["causes"] + root["advice"]["steps"])
