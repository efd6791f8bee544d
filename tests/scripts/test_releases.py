"""The source of installed libraries, the records and the table of changes, against the real libraries."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.samples import write
from tests.scripts.casefile import all_cases, check, name_of
from tests.warm_trainlint import warm_command
from trainlint.scripts.environment.absences import class_members
from trainlint.scripts.environment.choice import Environment
from trainlint.scripts.environment.installed import InstalledRelease
from trainlint.scripts.environment.spelling import misspelt
from trainlint.scripts.libraries.releases.changes import CHANGES
from trainlint.workspace.installations import InstalledPackages

INSTALLED = InstalledPackages(Path(sys.prefix), is_named=True)
RULES = ("unknown-library-name", "library-call-mismatch", "outdated-override")
TODAY = [
    case
    for case in all_cases()
    if case.rule in RULES and "transformers==5.27.1" in case.files.get("requirements.txt", "")
]


@pytest.mark.parametrize("case", TODAY, ids=lambda case: f"{case.rule}: {case.title}")
def test_the_installed_source_agrees_with_the_records(case):
    scripts = {name: text for name, text in case.files.items() if name.endswith(".py")}
    findings = check(scripts, case.rule, [INSTALLED])
    assert [(name_of(one.path), one.span.line) for one in findings] == [(name, line) for name, line, _ in case.wanted]


UNSEEN = {
    "__init__.py": """
import sys
from typing import TYPE_CHECKING
_import_structure = {"settings": ["Settings"], "more": ["OnlyListed"]}
if TYPE_CHECKING:
    from .settings import Settings
    from .tools import *
else:
    sys.modules[__name__] = _LazyModule(__name__, _import_structure)
""",
    "settings.py": '''
from dataclasses import dataclass, field

@dataclass
class Base:
    """
def in_a_docstring(): pass
"""
    name: str = field(metadata={})
    rate: float = 0.1

@dataclass
class Settings(Base):
    steps: int = 1

    def save(self, path, *, force=False):
        self.saved = True
''',
    "tools.py": """
__all__ = ["Open", "Closed", "wrapped", "renamed"]
class Plain:
    def __init__(self, size=1): pass
class Closed(Plain):
    def __init__(self, depth=1, **kwargs):
        super().__init__(**kwargs)
class Open(Plain):
    def __init__(self, **kwargs):
        self.options = kwargs
@unknown_decorator
def wrapped(a): pass
@deprecate_kwarg("old", new_name="new")
def renamed(new): pass
def private(): pass
""",
    "dynamic.py": "def __getattr__(name): return 1\ndef evaluate(): pass\n",
    "fast.cpython-312-x86_64-linux-gnu.so": "",
    "fast.pyi": "def multiply(a): ...\n",
    "broken.py": "x = (\n",
}


@pytest.mark.parametrize(
    ("code", "is_wrong"),
    [
        ("Settings('a', rate=1, steps=2).save('b', force=True)", False),
        ("Settings('a', epochs=2)", True),
        ("Settings(rate=1)", True),
        ("Settings('a').save('b', True)", True),
        ("Settings('a').load()", True),
        ("Settings('a').anything", False),
        ("lib.OnlyListed(anything=1)", False),
        ("lib.Gone", True),
        ("lib.private", True),
        ("lib.settings.in_a_docstring", True),
        ("import lib.gone.inner", True),
        ("lib.Closed(size=2, depth=2)", False),
        ("lib.Closed(width=2)", True),
        ("lib.Open(sizes=2)", False),
        ("lib.wrapped(b=1)", False),
        ("lib.renamed(old=1)", False),
        ("lib.renamed(other=1)", True),
        ("lib.dynamic.anything", False),
        ("lib.dynamic.evalaute", True),
        ("lib.fast.anything, lib.fast.multiply(1, 2, b=3)", False),
        ("lib.fast.mulitply", True),
        ("lib.broken.anything", False),
        ("import not_installed.anything", False),
    ],
)
def test_a_library_that_was_never_seen(tmp_path, code, is_wrong):
    write(tmp_path / "site-packages" / "lib", UNSEEN)
    installation = InstalledPackages(tmp_path / "site-packages", is_named=True)
    findings = check(f"import lib, torch\nfrom lib import Settings\n{code}\n", installations=[installation])
    assert [one.span.line for one in findings] == [3] * is_wrong


def test_the_members_of_a_class():
    members = class_members(Environment([], [INSTALLED], set()), "trl.SFTConfig")
    assert {"packing", "learning_rate", "device"} <= members and "lr" not in members
    assert class_members(Environment([], [INSTALLED], set()), "torch.nn.Module") is None
    assert class_members(Environment([], [], set()), "transformers.TrainingArguments") is None


@pytest.mark.parametrize(
    ("word", "known"), [("hstack", "stack"), ("NAdam", "Adam"), ("Gemma3nModel", "Gemma3Model"), ("add_", "add")]
)
def test_a_new_name_is_no_misspelling(word, known):
    assert misspelt(word, [known]) is None


def test_what_the_table_calls_removed_is_not_installed():
    environment, source = Environment([], [INSTALLED], set()), InstalledRelease(INSTALLED)
    removed = [one for one in CHANGES if one.removed and environment.at_least(one.library, one.removed)]
    assert len(removed) > 200
    for change in (one for one in removed if not one.is_hidden):
        if change.keyword:
            parameters = source.parameters(change.name)
            assert parameters is None or change.keyword not in parameters.keywords, change
        else:
            assert not source.has(*change.name.rsplit(".", 1)), change
            if "." in change.new and source.has_package(change.new.partition(".")[0]):
                assert source.has(*change.new.rsplit(".", 1)) is not False, change


@pytest.mark.parametrize(
    "owners",
    [
        "torch torch.nn torch.nn.functional torch.cuda torch.distributed torch.backends.cudnn torch.Tensor numpy",
        "paddle paddle.nn paddle.nn.functional paddle.distributed",
        "transformers trl peft",
    ],
)
def test_no_name_that_exists_is_reported(run_program, owners):
    packages = ", ".join({owner.partition(".")[0] for owner in owners.split()})
    listing = f"""import {packages}
for owner in {owners.split()!r}:
    for name in dir(eval(owner)):
        if name.isidentifier() and name[0] != "_":
            print(f"USE {{owner}}.{{name}}")
"""
    status, output = run_program({"train.py": listing})
    assert status == 0, output
    names = [line[4:] for line in output.splitlines() if line.startswith("USE ")]
    names = names[:: 1 + len(names) // 3000 * 7]  # transformers has thousands that are alike
    script = "\n".join((f"import {packages}", *names))
    pins = "\n".join(f"{name}=={version}" for name, version in INSTALLED.versions)
    for files, installations in ({}, [INSTALLED]), ({"requirements.txt": pins}, []), ({}, []):
        findings = check({"train.py": script, **files}, "unknown-library-name", installations)
        only_raise_errors = {change.name for change in CHANGES if change.is_hidden}
        assert len(names) > 500 and {names[one.span.line - 2] for one in findings} <= only_raise_errors


TUTORIAL = """
from datasets import Dataset
from peft import LoraConfig, get_peft_model, prepare_model_for_int8_training
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, TrainingArguments
from trl import SFTTrainer

words = Tokenizer(models.WordLevel({"<pad>": 0, "<eos>": 1, "a": 2, "b": 3}, unk_token="<pad>"))
words.pre_tokenizer = pre_tokenizers.Whitespace()
tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", eos_token="<eos>")
config = LlamaConfig(vocab_size=4, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2)
model = prepare_model_for_int8_training(LlamaForCausalLM(config))
model = get_peft_model(model, LoraConfig(r=2, task_type="CAUSAL_LM"))
data = Dataset.from_dict({"prose": ["a b a b a"] * 8}).train_test_split(test_size=0.5)
longest = 4

arguments = TrainingArguments(
    output_dir="out",
    overwrite_output_dir=True,
    evaluation_strategy="steps",
    eval_steps=1,
    max_steps=2,
    warmup_ratio=0.03,
    group_by_length=True,
    logging_dir="logs",
    no_cuda=True,
)
trainer = SFTTrainer(
    model=model,
    args=arguments,
    train_dataset=data["train"],
    eval_dataset=data["test"],
    dataset_text_field="prose",
    max_seq_length=longest,
    tokenizer=tokenizer,
    packing=False,
)
trainer.train()
"""
BREAKS = (
    "prepare_model_for_int8_training overwrite_output_dir evaluation_strategy warmup_ratio group_by_length logging_dir "
    "no_cuda dataset_text_field max_seq_length tokenizer packing"
)


@pytest.mark.framework
def test_a_tutorial_of_2023_shows_all_its_breaks_and_runs_after_the_fixes(tmp_path, run_program):
    def trainlint(*arguments):
        command = [*warm_command(), "check", "--environment", sys.prefix, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    write(tmp_path, {"train.py": TUTORIAL, "pyproject.toml": ""})
    findings = json.loads(trainlint("--format=json").stdout)
    assert len(findings) == len(BREAKS.split())
    assert all(f"{word}`" in finding["message"] for word, finding in zip(BREAKS.split(), findings, strict=True))
    done = trainlint("--fix", "--unsafe-fixes")
    assert done.returncode == 0 and re.search("used the environment .*: torch", done.stdout + done.stderr)
    after = (tmp_path / "train.py").read_text(encoding="utf-8")
    verify = "assert trainer.state.global_step == 2 and trainer.args.max_length == 4 and not trainer.args.bf16"
    status, output = run_program({"train.py": after}, verify=verify)
    assert status == 0, after + output
