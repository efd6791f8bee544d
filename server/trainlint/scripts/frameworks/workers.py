"""What a `DataLoader` runs of its dataset."""

import re

from trainlint.scripts.engine import calls
from trainlint.scripts.engine.machine import Machine, Summary
from trainlint.scripts.engine.trace import Call
from trainlint.scripts.engine.values import Class, Function, Instance, objects
from trainlint.scripts.frameworks import torch

ITERABLE_DATASET = "torch.utils.data.IterableDataset"
_DEVICES = re.compile(r"cuda|device")


def _loader(m: Machine, call: Call) -> None:
    """Walk a stream's `__iter__`, and the `__getitem__` of a class that speaks of devices. Others only cost time."""
    given = call.argument(0, "dataset")
    for dataset in objects(given) if given else ():
        if not isinstance(dataset, Instance):
            continue
        is_stream = dataset.cls.extends(ITERABLE_DATASET)
        method = dataset.cls.lookup("__iter__" if is_stream else "__getitem__")
        classes = (one for one in dataset.cls.lineage if isinstance(one, Class))
        if isinstance(method, Function) and (is_stream or any(_DEVICES.search(one.place.code) for one in classes)):
            calls.run_detached(m, method, [dataset])


FUNCTIONS: dict[str, Summary] = {torch.DATA_LOADER: _loader}
