"""DeepSpeed's configuration, where a script hands it to a trainer. `launch` checks the file and the command line."""

from functools import partial
from typing import Any

from trainlint.messages import Message
from trainlint.scripts.effects import E
from trainlint.scripts.engine.contracts import Constraint, Fault
from trainlint.scripts.libraries.entries import api

# The keys that have to agree with a training argument, and that argument's default where all trainers share it.
_SHARED = {
    "train_micro_batch_size_per_gpu": ("per_device_train_batch_size", 8),
    "gradient_accumulation_steps": ("gradient_accumulation_steps", 1),
    "gradient_clipping": ("max_grad_norm", 1.0),
    "optimizer.params.lr": ("learning_rate", None),
    "optimizer.params.eps": ("adam_epsilon", 1e-8),
    "optimizer.params.weight_decay": ("weight_decay", 0.0),
    "scheduler.params.warmup_max_lr": ("learning_rate", None),
    "fp16.enabled": ("fp16", None),
    "bf16.enabled": ("bf16", None),
}
# With these arguments a key may differ.
_LIFTED_BY = {
    "train_micro_batch_size_per_gpu": "auto_find_batch_size",
    "fp16.enabled": "fp16_full_eval",
    "bf16.enabled": "bf16_full_eval",
}


def _values(key: str, a: Any) -> tuple[Any, Any]:
    theirs = a.json_file("deepspeed")
    for part in key.split("."):
        theirs = theirs.get(part)
    role, default = _SHARED[key]
    return theirs, default if (ours := getattr(a, role)) is None else ours


def _differs(key: str, a: Any) -> bool:
    theirs, ours = _values(key, a)
    are_numbers = isinstance(theirs, (int, float)) and isinstance(ours, (int, float))
    return are_numbers and theirs != ours and not (key in _LIFTED_BY and getattr(a, _LIFTED_BY[key]))


def _says(key: str, a: Any) -> Message:
    theirs, ours = _values(key, a)
    return Message(
        '`{name}` is {ours}, but DeepSpeed\'s `{key}` is {theirs}: set that key to `"auto"`, or the trainer fails.',
        name=_SHARED[key][0],
        ours=str(ours),
        key=key,
        theirs=str(theirs),
    )


AGAINST_TRAINER_SETTINGS = tuple(
    Constraint(role, partial(_differs, key), partial(_says, key), Fault.DEEPSPEED) for key, (role, _) in _SHARED.items()
)

APIS = [
    api("deepspeed", E.PASSES_LOCAL_RANK),
    api("deepspeed.initialize", E.READS_LOOSE_JSON),
    api("transformers.{- deepspeed. integrations. integrations.deepspeed.}HfDeepSpeedConfig", E.READS_STRICT_JSON),
    api("accelerate.Accelerator", E.READS_STRICT_JSON),
]
