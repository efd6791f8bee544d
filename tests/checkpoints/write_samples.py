"""Writes checkpoints with the real frameworks into the working folder. Run with `torch` or `paddle`."""

import argparse
import collections
import io
import json
import pickle
import sys
from pathlib import Path


def with_torch():
    import numpy as np
    import torch
    import torch.distributed.checkpoint
    from safetensors.torch import save_file

    model = torch.nn.Sequential(torch.nn.Linear(40, 40), torch.nn.BatchNorm1d(40))
    state = model.state_dict()
    mixed = {str(kind): torch.ones(70, dtype=kind) for kind in (torch.half, torch.bfloat16, torch.bool, torch.cfloat)}
    torch.save(state, "zip.pt")
    torch.save(state | mixed | {"view": state["0.weight"][3:]}, "old.pth", _use_new_zipfile_serialization=False)
    torch.save(state | mixed, "old4.pth", _use_new_zipfile_serialization=False, pickle_protocol=4)
    torch.jit.save(torch.jit.script(model), "script.pt")
    torch.export.save(torch.export.export(model[0], (torch.ones(2, 40),)), "model.pt2")
    save_file(dict(state), "model.safetensors", {"format": "pt"})
    torch.distributed.checkpoint.save(dict(state), checkpoint_id=".")
    Path("plain.pt").write_bytes(pickle.dumps({"a": 1}))
    np.savez("arrays.npz", a=np.ones(3))
    objects = {
        "plain": [mixed, {1, 2}, collections.Counter("ab"), b"x", 1j, torch.Size([1]), torch.device("cpu")],
        "tensors": [torch.nn.Parameter(torch.ones(1)), torch.eye(2).to_sparse(), torch.float16],
        "optimizer": torch.optim.Adam(model.parameters()).state_dict(),
        "namespace": argparse.Namespace(lr=1),
        "numpy": np.float64(1),
        "module": model,
        "path": Path("a"),
        "defaultdict": collections.defaultdict(list),
    }
    refused = {}
    for name, value in objects.items():
        torch.save(value, f"{name}.ckpt")
        refused[f"{name}.ckpt"] = torch.serialization.get_unsafe_globals_in_checkpoint(f"{name}.ckpt")
    Path("refused.json").write_text(json.dumps(refused))
    judge_variants()
    torch.serialization.set_crc32_options(False)
    torch.save(state, "unsummed.pt")


def judge_variants():
    """Writes the variants, and whether the real readers load each."""
    import torch
    from safetensors import safe_open
    from variants import safetensors_variants, zip_variants

    def saved(value):
        file = io.BytesIO()
        torch.save(value, file)
        return file.getvalue()

    def holding(data):
        return saved({"bytes": torch.frombuffer(bytearray(data), dtype=torch.uint8), "more": torch.ones(2000)})

    loads = {}
    for name, data in (zip_variants(saved({"a": torch.arange(300.0)}), holding) | safetensors_variants()).items():
        Path(name).write_bytes(data)
        try:
            torch.load(name) if name.endswith(".pt") else safe_open(name, "pt")
            loads[name] = True
        except Exception:
            loads[name] = False
    Path("loads.json").write_text(json.dumps(loads))


def with_paddle():
    import paddle

    state = paddle.nn.Linear(40, 40).state_dict()
    paddle.save(state, "model.pdparams")
    paddle.save({"epoch": 1, "model": state}, "nested.pdparams")

    class Holder(paddle.nn.Linear):
        def forward(self, x):
            return [x @ self.weight, *(paddle.assign(one) for one in self.buffers())]

    layer = Holder(16, 200)
    for kind in ("bool", "int8", "int64", "float16", "bfloat16", "float64", "complex64"):
        layer.register_buffer(f"of_{kind}", paddle.ones([3, 2]).astype(kind))
    layer.register_buffer("scalar", paddle.ones([]))
    paddle.jit.save(layer, "inference", [paddle.static.InputSpec([None, 16])])
    paddle.distributed.save_state_dict(state, ".")


if __name__ == "__main__":
    {"torch": with_torch, "paddle": with_paddle}[sys.argv[1]]()
