"""The names by which a function shows what it is about, and the values that make any function worth following."""

import re

from trainlint.scripts.engine.topics import Topic, Vocabulary
from trainlint.scripts.engine.values import Value, options
from trainlint.scripts.frameworks import torch

_TRAINING = (
    r"(?:^|\.)(?:backward|step|minimize|zero_grad|clear_grad\w*|unscale_|set_epoch|clip_grad_\w+"
    r"|add_argument|parse_(?:known_)?args\w*|\w*DataLoader|Distributed\w+|DataParallel|DDP|GradScaler|Adam\w?|SGD|RMSprop"
    r"|init_process_group|spawn|start_processes|\w*Executor|\w*[pP]rogram\w*|\w+able_static)$"
    r"|\.(?:eval|train)$|(?:^|\.)optim(?:izer)?\.[A-Z]|scaler\w*\.update$|\bexe\w*\.run$|\bstatic\.data$"
)
_SETTING_UP = (
    r"(?:^|\.)(?:\w*state_dict|set_start_method|set_sharing_strategy|Process|Pool|load_url|load_file|\w+_from_url"
    r"|barrier|all_reduce|all_gather\w*|broadcast\w*|add_param_group)$"
    r"|^(?:load|save)$|\b(?:torch|paddle|th|t|jit)\.(?:load|save)$|\b(?:pickle|dill|joblib)\.loads?$"
    r"|\bdist(?:ributed)?\.(?:reduce|gather|scatter|all_)|(?i:\.(?:re?qu?\w+_?g\w+|stops?_?grad\w*|_?grad)$)"
)
_LEADS_THERE = (
    r"(?i)(?:train(?!ing$|able)|optim|loader|sampler|scaler|backward|epoch|valid(?:ate|ation)$|evaluat|freez|solver"
    r"|runner|engine|launch|distributed)\w*$|(?:^|\.)(?:fit|main\w*|run(?:_\w+)?|test\w*|\w+_step|\w*(?:parse|get)_?\w*args|\w*parser|\w*options?)$"
)
_NETWORK = r"(?i)(?:^|\.)(?:nn|F)\.|(?:model|net|backbone|forward|softmax|sigmoid|criterion|loss)\w*$"
_TRAINER = re.compile(r"rain\w*\(|backward|ptim|\.fit\(|[sS]olver|[rR]unner|[eE]xp\w*\(|import main")
_SHORT_SCRIPT = 1_500  # characters
_TRAINS_WITH = re.compile(r"\.optim(?:izer)?\.|GradScaler|DataLoader|DistributedSampler|Executor")


def _is_watched(value: Value) -> bool:
    """Whether rules fall silent about a value that is handed to code out of sight."""
    return any(
        torch.is_module(one) or (one.made_by and _TRAINS_WITH.search(one.made_by.name)) for one in options(value)
    )


def _speaks_of_training(script: str) -> bool:
    """A short script may hand all its work to another file."""
    return len(script) < _SHORT_SCRIPT or _TRAINER.search(script) is not None


VOCABULARY = Vocabulary(
    {
        Topic.TRAINING: _TRAINING,
        Topic.SETTING_UP: _SETTING_UP,
        Topic.LEADS_THERE: _LEADS_THERE,
        Topic.NETWORK: _NETWORK,
    },
    _is_watched,
    _speaks_of_training,
)
