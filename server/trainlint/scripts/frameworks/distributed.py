"""The names of `torch.distributed` and of multiprocessing."""

from trainlint.scripts.frameworks import torch

INIT_PROCESS_GROUP = "torch.distributed.init_process_group"
GET_RANK = "torch.distributed.get_rank"
GET_WORLD_SIZE = "torch.distributed.get_world_size"
IS_INITIALIZED = "torch.distributed.is_initialized"
# Each with the position of its `group`.
COLLECTIVES = {
    f"torch.distributed.{name}": position
    for position, names in {
        0: ("barrier",),
        2: ("all_reduce", "broadcast", "broadcast_object_list", "all_gather", "all_gather_object", "all_to_all"),
        3: ("reduce", "gather", "gather_object", "scatter", "scatter_object_list", "reduce_scatter"),
    }.items()
    for name in names
} | {"torch.distributed.all_gather_into_tensor": 2, "torch.distributed.reduce_scatter_tensor": 3}
RANK_VARIABLES = ("RANK", "LOCAL_RANK", "SLURM_PROCID", "SLURM_LOCALID", "OMPI_COMM_WORLD_RANK")

_PACKAGES = ("multiprocessing", "torch.multiprocessing")
SPAWNERS = (torch.SPAWN, "torch.multiprocessing.start_processes")
SET_START_METHOD = tuple(f"{package}.set_start_method" for package in _PACKAGES)
GET_CONTEXT = tuple(f"{package}.get_context" for package in _PACKAGES)
PROCESSES = tuple(f"{package}.Process" for package in _PACKAGES)
POOLS = tuple(f"{package}.Pool" for package in _PACKAGES)
