"""PyTorch's names, and what its calls return."""

from functools import lru_cache

from trainlint.scripts.engine import access
from trainlint.scripts.engine.logic import text_of
from trainlint.scripts.engine.machine import Machine, Summary
from trainlint.scripts.engine.operators import fold
from trainlint.scripts.engine.trace import Call
from trainlint.scripts.engine.values import Attribute, Instance, Result, Unknown, Value, objects
from trainlint.scripts.frameworks.python import run_elsewhere

MODULE = "torch.nn.Module"
PARAMETER = "torch.nn.Parameter"
DATA_LOADER = "torch.utils.data.DataLoader"
DISTRIBUTED_SAMPLER = "torch.utils.data.DistributedSampler"
DDP = "torch.nn.parallel.DistributedDataParallel"
DATA_PARALLEL = "torch.nn.DataParallel"
LOAD = "torch.load"
FILE_LOADERS = (LOAD, "torch.jit.load", "paddle.load", "safetensors.torch.load_file")
FILE_KEYWORDS = ("f", "path", "filename")  # what those call their first argument
SAVE = "torch.save"
SPAWN = "torch.multiprocessing.spawn"
SET_SHARING_STRATEGY = "torch.multiprocessing.set_sharing_strategy"
SCALERS = ("torch.amp.GradScaler", "torch.cuda.amp.GradScaler", "torch.cpu.amp.GradScaler")
AUTOCASTS = ("torch.autocast", "torch.cuda.amp.autocast", "torch.cpu.amp.autocast")
NO_GRAD = ("torch.no_grad", "torch.inference_mode", "paddle.no_grad")
CLIPS = ("torch.nn.utils.clip_grad_norm_", "torch.nn.utils.clip_grad_value_")
WRAPPERS = (DDP, DATA_PARALLEL, "paddle.DataParallel")  # they keep the module that they are given
MODULE_BASES = (MODULE, "paddle.nn.Layer")
CONTAINERS = tuple(
    f"torch.nn.{name}" for name in ("Sequential", "ModuleList", "ModuleDict", "ParameterList", "ParameterDict")
)
# Methods that change a module in place and return it.
RETURN_THE_MODULE = ("to", "cuda", "cpu", "train", "eval", "half", "float", "double", "bfloat16", "requires_grad_")

ALIASES = {
    "torch.utils.data.dataloader.DataLoader": DATA_LOADER,
    "torch.utils.data.distributed.DistributedSampler": DISTRIBUTED_SAMPLER,
    "torch.utils.data.dataset.Dataset": "torch.utils.data.Dataset",
    "torch.utils.data.dataset.IterableDataset": "torch.utils.data.IterableDataset",
    "torch.utils.data.sampler.BatchSampler": "torch.utils.data.BatchSampler",
    "torch.nn.modules.Module": MODULE,
    "torch.nn.modules.module.Module": MODULE,
    "torch.nn.parameter.Parameter": "torch.nn.Parameter",
    "torch.nn.parallel.DataParallel": DATA_PARALLEL,
    "torch.nn.parallel.data_parallel.DataParallel": DATA_PARALLEL,
    "torch.nn.parallel.distributed.DistributedDataParallel": DDP,
    "torch.nn.utils.clip_grad": "torch.nn.utils",
    "torch.nn.utils.clip_grad_norm": "torch.nn.utils.clip_grad_norm_",
    "torch.serialization.load": LOAD,
    "torch.serialization.save": SAVE,
    "torch.GradScaler": "torch.amp.GradScaler",
    "torch.amp.grad_scaler": "torch.amp",
    "torch.cuda.amp.grad_scaler": "torch.cuda.amp",
    "torch.cuda.amp.autocast_mode": "torch.cuda.amp",
    "torch.amp.autocast_mode": "torch.amp",
    "torch.amp.autocast": "torch.autocast",
    "torch.autograd.no_grad": "torch.no_grad",
    "torch.autograd.grad_mode": "torch",
    "torch.multiprocessing.spawn.spawn": SPAWN,
    "torch.distributed.distributed_c10d": "torch.distributed",
}
EXPORTED = frozenset(
    (
        *(MODULE, DATA_LOADER, DISTRIBUTED_SAMPLER, DDP, DATA_PARALLEL, LOAD, SAVE, SPAWN, SET_SHARING_STRATEGY),
        *(*SCALERS, *AUTOCASTS, *NO_GRAD, *CLIPS, *CONTAINERS),
        *("torch.utils.data.Dataset", "torch.utils.data.IterableDataset", "torch.utils.data.TensorDataset"),
        *("torch.nn.Linear", "torch.nn.Conv2d", "torch.nn.Dropout", "torch.nn.Parameter"),
        *("torch.optim.SGD", "torch.optim.Adam", "torch.optim.AdamW"),
    )
)
PURE = frozenset(
    (
        *("torch.cuda.is_available", "torch.cuda.device_count", "torch.cuda.is_bf16_supported"),
        *("torch.distributed.is_available", "torch.distributed.is_initialized"),
        *("torch.distributed.get_rank", "torch.distributed.get_world_size"),
    )
)
_MODULE_PACKAGES = ("torch.nn.", "paddle.nn.", "torchvision.models.", "paddle.vision.models.")
_MODULE_MAKERS = ("timm.create_model", "timm.models.create_model", *WRAPPERS)


def is_module(value: Value) -> bool:
    """Whether the value is certainly an `nn.Module`, or a Paddle layer."""
    if isinstance(value, Instance):
        return any(_makes_module(getattr(base, "name", "")) for base in value.cls.outside_bases)
    return isinstance(value, Result) and _makes_module(value.made_by.name)


@lru_cache(maxsize=4096)
def _makes_module(name: str) -> bool:
    package, _, last = name.rpartition(".")
    if name in _MODULE_MAKERS or (".models" in package and name.startswith(_MODULE_PACKAGES)):
        return True
    is_layer = name.startswith(_MODULE_PACKAGES) and last[:1].isupper() and "Parameter" not in last
    return is_layer and ".initializer" not in package and not last.startswith("ClipGrad")


def _same_module(m: Machine, call: Call) -> Value | None:
    receiver = call.receiver
    if receiver is None or not any(is_module(one) or isinstance(one, Instance) for one in objects(receiver)):
        return None
    return receiver


def _register(m: Machine, call: Call) -> Value | None:
    """`add_module(name, layer)` is an assignment to that attribute."""
    if call.receiver is None or len(call.arguments) != 2:
        return None
    name, layer = call.arguments
    access.write_attribute(m, call.receiver, text_of(name) or f"<{call.node.lineno}>", layer, call.node)
    return layer if call.method in ("add_sublayer", "add_parameter") else m.none


def _wrapper(m: Machine, call: Call) -> Value:
    made = Result(call)
    made.wraps = call.argument(0, "module", "layers")
    if made.wraps is not None:
        made.attrs["module" if call.name.startswith("torch.") else "_layers"] = made.wraps
    return made


def _first_argument(m: Machine, call: Call) -> Value | None:
    return call.argument(0, "model", "module")


def _device(m: Machine, call: Call) -> Value:
    made = Result(call)
    if given := call.argument(0, "device", "type"):
        made.attrs["type"] = m.each(given, lambda one: fold(m, "type", _device_type, [one]) or Attribute(made, "type"))
    return made


def _device_type(name: str) -> str:
    return str.partition(name, ":")[0]


def _spawn(m: Machine, call: Call) -> Value | None:
    return run_elsewhere(m, call, call.argument(0, "fn"), call.argument(1, "args"), [Unknown("rank")])


FUNCTIONS: dict[str, Summary] = {
    **dict.fromkeys(WRAPPERS, _wrapper),
    "torch.compile": _first_argument,
    "torch.nn.SyncBatchNorm.convert_sync_batchnorm": _first_argument,
    "torch.device": _device,
    SPAWN: _spawn,
    "torch.multiprocessing.start_processes": _spawn,
}
METHODS: dict[str, Summary] = {
    **dict.fromkeys(RETURN_THE_MODULE, _same_module),
    **dict.fromkeys(
        ("add_module", "register_module", "register_parameter", "add_sublayer", "add_parameter"), _register
    ),
}
