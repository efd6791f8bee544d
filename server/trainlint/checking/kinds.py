"""Which analyser a file is for."""

import re
import warnings
from enum import Enum
from pathlib import Path

from trainlint.checking.trainer_states import is_state
from trainlint.errors import InputError
from trainlint.import_lines import has_endless_name
from trainlint.link.launches import is_json, is_yaml
from trainlint.messages import Message
from trainlint.notebooks.reading import SUFFIX, looks_like_notebook
from trainlint.workspace.decoding import decode
from trainlint.workspace.files import HEAD_BYTES
from trainlint.workspace.walking import SCRIPT_SUFFIXES, SHELL_SUFFIXES

_BACKEND = re.compile(r"(?:.*[_.-])?backend(?:[_.-].*)?\.ya?ml")
_DEEPSPEED = re.compile(
    r"(?:(?:.*[_.-])?(?:ds[_-](?:config|zero|z\d|stage).*|deepspeed(?:[_.-]config.*)?)|"
    r"(?:deepspeed[_-](?:zero|stage)|zero)[_-]?[0-3](?:[_+-].*)?)\.json"
)
_DEEPSPEED_KEY = re.compile(r'"(?:zero_optimization|train_micro_batch_size_per_gpu|train_batch_size)"\s*:')
_TRAINER_STATE_KEY = '"log_history"'  # `trainer_state.json` has a `train_batch_size` too
_SHELL = re.compile(r"#![^\n]{0,80}\b(?:ba|da|k|z)?sh\b|#SBATCH[ \t]")
_SHEBANG = re.compile(r"#![^\n]*python")
_IMPORT = re.compile(
    r"^(?:import [\w.]+(?: as \w+|(?:, ?[\w.]+)*)\s*(?:#.*)?$|from [\w.]+ import [\w(*])", re.MULTILINE
)
_TRACEBACK = re.compile(r"^[^\"'#\n]*Traceback \(most recent call last\)", re.MULTILINE)


class Kind(Enum):
    SCRIPT = "script"  # or a notebook
    LOG = "log"
    CHECKPOINT = "checkpoint"
    LAUNCH = "launch"


def kind_by_name(path: Path) -> Kind | None:
    name = path.name.lower()
    if name.endswith((*SCRIPT_SUFFIXES, SUFFIX)):
        return Kind.SCRIPT
    if name.endswith(SHELL_SUFFIXES) or _BACKEND.fullmatch(name) or _DEEPSPEED.fullmatch(name):
        return Kind.LAUNCH
    from trainlint import checkpoints, logs

    if checkpoints.is_checkpoint_name(path):
        return Kind.CHECKPOINT
    return Kind.LOG if is_state(path) or logs.is_log_name(path) else None


def kind_of(path: Path, head: bytes) -> Kind:
    """A file's kind, by its name or else by its first bytes. Raises InputError for a file that no analyser reads."""
    kind = kind_by_name(path)
    if kind in (Kind.SCRIPT, Kind.CHECKPOINT, Kind.LAUNCH):
        return kind
    from trainlint import checkpoints, logs

    if checkpoints.looks_like_checkpoint(head):
        return Kind.CHECKPOINT
    if is_blank(head) and (kind is Kind.LOG or len(head) >= HEAD_BYTES):
        return Kind.LOG  # emptied while it was written: the text may come much later
    if not head.startswith(b"\x1f\x8b") and not logs.looks_like_text(head):
        raise InputError(Message("is a binary file, not a script or a log"), path)
    text = decode(head).text
    if looks_like_notebook(text):
        return Kind.SCRIPT
    is_backend = is_yaml(path) and re.search(r"^backend: *[\"']?paddlecloud", text, re.I | re.M)
    is_deepspeed = is_json(path) and _DEEPSPEED_KEY.search(text) and _TRAINER_STATE_KEY not in text
    if kind is None and (is_backend or is_deepspeed or _SHELL.match(text)):
        return Kind.LAUNCH
    return kind or (Kind.SCRIPT if is_python(text) else Kind.LOG)


def is_blank(head: bytes) -> bool:
    """Whether there are bytes, and all are zero."""
    return bool(head) and not head.strip(b"\0")


def is_python(head: str) -> bool:
    """Whether a text, which may be cut short or half typed, is a program and not a program's output."""
    import ast

    if _SHEBANG.match(head):
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse("" if has_endless_name(head) else head)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return _IMPORT.search(head) is not None and _TRACEBACK.search(head) is None
    # `Killed` and `loss: nan` parse too.
    return any(not isinstance(statement, ast.Expr | ast.AnnAssign | ast.Assign) for statement in tree.body)
