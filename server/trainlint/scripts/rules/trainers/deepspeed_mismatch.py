"""A setting has different values in `TrainingArguments` and in its DeepSpeed configuration.

The Trainer compares the batch size, the accumulation steps, the clipping, the learning rate and the precision, and
fails with `Please correct the following DeepSpeed config values`. With `"auto"` in the file, the training argument
decides. `deepspeed-config` checks the file itself, and the flags of a launch command.

Only a run with DeepSpeed installed shows this. The check is `HfTrainerDeepSpeedConfig.fill_match` in
`transformers/integrations/deepspeed.py`.

## Wrong
```python
from transformers import TrainingArguments

config = {"zero_optimization": {"stage": 2}, "train_micro_batch_size_per_gpu": 8, "gradient_accumulation_steps": 2}
arguments = TrainingArguments("out", gradient_accumulation_steps=4, deepspeed=config)
```

## Right
```python
from transformers import TrainingArguments

config = {"zero_optimization": {"stage": 2}, "train_micro_batch_size_per_gpu": 8, "gradient_accumulation_steps": "auto"}
arguments = TrainingArguments("out", gradient_accumulation_steps=4, deepspeed=config)
```
"""

from collections.abc import Iterator

from trainlint.scripts.engine.contracts import Fault
from trainlint.scripts.model.program import Program
from trainlint.scripts.rules import Report
from trainlint.scripts.rules.trainers import broken_constraints


def check(program: Program) -> Iterator[Report]:
    return broken_constraints(program, Fault.DEEPSPEED)
