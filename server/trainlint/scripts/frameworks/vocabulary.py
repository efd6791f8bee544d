"""The names by which a function shows what it is about, and the values that make any function worth following."""

import re

from trainlint.scripts.engine.topics import Topic, Vocabulary
from trainlint.scripts.engine.values import Value, options
from trainlint.scripts.frameworks import torch

# By the last part of a name.
_NAMES = {
    Topic.TRAINING: (
        r"backward|step|minimize|zero_grad|clear_grad\w*|unscale_|set_epoch|clip_grad_\w+|add_argument"
        r"|parse_(?:known_)?args\w*|\w*DataLoader|Distributed\w+|DataParallel|DDP|GradScaler|Adam\w?|SGD|RMSprop"
        r"|init_process_group|spawn|start_processes|\w*Executor|\w*[pP]rogram\w*|\w+able_static"
    ),
    Topic.SETTING_UP: (
        r"\w*state_dict|set_start_method|set_sharing_strategy|Process|Pool|load_url|load_file|\w+_from_url"
        r"|barrier|all_reduce|all_gather\w*|broadcast\w*|add_param_group"
    ),
    Topic.LEADS_THERE: (
        r"(?i)fit|main\w*|run(?:_\w+)?|test\w*|\w+_step|\w*(?:parse|get)_?\w*args|\w*parser|\w*options?"
        r"|\w*?(?:train(?!ing$|able|ed)|optim|loader|sampler|scaler|backward|epoch|valid(?:ate|ation)$|evaluat|freez"
        r"|solver|runner|engine|launch|distributed)\w*"
    ),
    Topic.NETWORK: r"(?i)\w*?(?:model|net|backbone|forward|softmax|sigmoid|criterion|loss)\w*",
}
# From any dot on, in a name with a dot put before it.
_PATHS = {
    Topic.TRAINING: (
        r"\.(?:optim(?:izer)?\.[A-Z]|(?:\w*\.(?:eval|train)|\w*scaler\w*\.update|exe\w*\.run|static\.data)$)"
    ),
    Topic.SETTING_UP: (
        r"\.(?:(?:(?<=^\.)|(?:torch|paddle|th|t|jit)\.)(?:load|save)$|(?:pickle|dill|joblib)\.loads?$"
        r"|dist(?:ributed)?\.(?:reduce|gather|scatter|all_)|(?<!^\.)(?i:re?qu?\w+_?g\w+|stops?_?grad\w*|_?grad)$)"
    ),
    Topic.NETWORK: r"\.(?:[nN][nN]|[fF])\.",
}
_TRAINER_WORDS = ("backward", "ptim", ".fit(", "olver", "unner", "import main")
_TRAINER_CALLS = (re.compile(r"rain\w*\("), re.compile(r"xp(?<=[eE]xp)\w*\("))
_SHORT_SCRIPT = 1_500  # characters
_TRAINS_WITH = re.compile(r"\.optim(?:izer)?\.|GradScaler|DataLoader|DistributedSampler|Executor")


def _is_watched(value: Value) -> bool:
    """Whether rules fall silent about a value that is handed to code out of sight."""
    return any(
        torch.is_module(one) or (one.made_by and _TRAINS_WITH.search(one.made_by.name)) for one in options(value)
    )


def _speaks_of_training(script: str) -> bool:
    """A short script may hand all its work to another file."""
    if len(script) < _SHORT_SCRIPT or any(word in script for word in _TRAINER_WORDS):
        return True
    return any(pattern.search(script) for pattern in _TRAINER_CALLS)


VOCABULARY = Vocabulary(_NAMES, _PATHS, _is_watched, _speaks_of_training)
