"""DeepSpeed's JSON: by itself, against the command that uses it, and which files count as one."""

import json
from pathlib import Path

import pytest

from trainlint.checking.kinds import Kind, kind_by_name, kind_of

SIZES = {"train_batch_size": 32, "train_micro_batch_size_per_gpu": 4, "gradient_accumulation_steps": 2}
TRAINER = "train.py --deepspeed conf/a.json --output_dir out"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"fp16": {"enabled": true},\n}', "not valid JSON"),
        ('{"train_batch_size": 8,\n\t"train_batch_size": 4}', "set twice"),
        ('{"fp16": {"enabled": true},\n"bf16": {"enabled": true}}', "cannot both"),
        ('{"gradient_accumulation_steps": 3,\n"train_batch_size": 8}', "not a multiple"),
    ],
)
def test_a_fault_of_the_file(folder, text, said):
    (found,) = folder.check({"ds_config.json": text}, "ds_config.json")
    assert said in str(found.message)
    assert found.span.line == 2


@pytest.mark.parametrize(
    "text",
    [
        '{"train_batch_size": "auto", "gradient_accumulation_steps": 3, "fp16": {"enabled": "auto"}}',
        '{"train_batch_size": CONFIG_BATCH_SIZE}',
        '{"loss": 1}\n{"loss": 2}',
        '{"fp16": ' + "[" * 20_000,
    ],
    ids=["auto", "template", "other data", "deep"],
)
def test_a_file_without_findings(folder, text):
    assert not folder.check({"ds_config.json": text}, "ds_config.json")


@pytest.mark.parametrize(
    ("command", "marked"),
    [
        (f"torchrun --nproc_per_node 4 {TRAINER}", []),
        (f"torchrun --nnodes 2 --master_addr head --nproc_per_node 2 {TRAINER}", []),
        (f"torchrun --nproc_per_node 2 {TRAINER}", ["conf/a.json"]),
        (f"deepspeed --num_gpus 8 {TRAINER}", ["conf/a.json"]),
        (f"deepspeed --include localhost:0,1 {TRAINER}", ["conf/a.json"]),
        (f"deepspeed --num_gpus 8 --hostfile hosts {TRAINER}", []),
        (f"deepspeed --num_gpus 8 {TRAINER} --tensor-model-parallel-size 2", []),
        (f"torchrun --nnodes $1 --nproc_per_node 2 {TRAINER}", []),
        (f"deepspeed {TRAINER} --per_device_train_batch_size 8 --gradient_accumulation_steps=2", ["8"]),
        (f"deepspeed {TRAINER} --per_device_train_batch_size $1 --fp16 False", []),
        (f"deepspeed {TRAINER} --fp16", ["--fp16"]),
        (f"deepspeed {TRAINER} --per_device_train_batch_size 8 --auto_find_batch_size", []),
        ("deepspeed --num_gpus 8 train.py --deepspeed missing.json", []),
    ],
)
def test_against_the_command(folder, command, marked):
    found = folder.check({"run.sh": command, "conf/a.json": json.dumps(SIZES | {"fp16": {"enabled": False}})})
    assert [folder.marked(one) for one in found] == marked
    assert all(one.related[0].path.name == "a.json" for one in found)


@pytest.mark.parametrize(("count", "marked"), [(1, ["conf/a.json"]), (2, []), (4, ["conf/a.json"])])
def test_the_trainers_flags_fill_in_auto(folder, count, marked):
    config = dict.fromkeys(SIZES, "auto") | {"train_batch_size": 16, "bf16": {"enabled": True}}
    flags = "--per_device_train_batch_size 4 --gradient_accumulation_steps 2 --bf16 False --bf16_full_eval"
    files = {"run.sh": f"deepspeed --num_gpus {count} {TRAINER} {flags}", "conf/a.json": json.dumps(config)}
    assert [folder.marked(one) for one in folder.check(files)] == marked


def test_which_files_are_configurations():
    ours = ("ds_config.json", "ds_z3_config.json", "zero3_offload.json", "deepspeed.json", "deepspeed_stage2.json")
    assert {kind_by_name(Path(name)) for name in ours} == {Kind.LAUNCH}
    assert not any(kind_by_name(Path(name)) for name in ("zero_shot.json", "train_ds.json", "stage1.json"))
    assert kind_of(Path("a.json"), json.dumps(SIZES).encode()) is Kind.LAUNCH


@pytest.mark.parametrize(
    ("script", "severity"),
    [
        ("import deepspeed\ndeepspeed.initialize()  # no TrainingArguments", "info"),
        ("from deepspeed import initialize as start\ndef main():\n    start()", "info"),
        ("import deepspeed, accelerate\ndeepspeed.initialize()\naccelerate.Accelerator()", "warning"),
        ("import deepspeed, trl\ndeepspeed.initialize()\nclass Mine(trl.SFTConfig): pass", "warning"),
        ("", "warning"),
    ],
)
def test_loose_json_is_only_a_fault_for_a_strict_reader(folder, script, severity):
    (found,) = folder.check({"ds_config.json": '{"fp16": {"enabled": true},}', "train.py": script}, "ds_config.json")
    assert found.severity.value == severity
    (found,) = folder.check({"ds_config.json": '{"fp16": {}, "fp16": {}}'}, "ds_config.json")
    assert found.severity.value == {"info": "error", "warning": "warning"}[severity]
