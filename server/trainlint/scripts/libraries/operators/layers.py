"""Linear layers, embeddings, norms and activations."""

from functools import partial
from typing import Any

from trainlint.messages import Message
from trainlint.scripts.libraries.operators.arithmetic import softmax, unchanged
from trainlint.scripts.libraries.operators.checks import (
    check_fits_weight,
    check_index,
    check_rank,
    check_width,
    size,
    sizes,
    weight,
    with_last,
    with_rank,
)
from trainlint.scripts.libraries.operators.entries import PADDLE, as_layer, layer, operator, tensor
from trainlint.scripts.libraries.operators.reshaping import flatten, resized, unflatten
from trainlint.scripts.shapes.sizes import differ, unknown_size
from trainlint.scripts.shapes.values import ExactObject, Tensor, TensorError

SPATIAL_NAMES = {0: (), 1: ("seq",), 2: ("h", "w"), 3: ("d", "h", "w")}
_WITHOUT_EFFECT = (
    "{ReLU ReLU6 LeakyReLU ELU SELU CELU GELU SiLU Silu Swish Mish Hardswish Hardsigmoid Hardtanh Softplus Softsign "
    "Softshrink Hardshrink Tanhshrink LogSigmoid Sigmoid Tanh Threshold RReLU Softmax2d LocalResponseNorm Dropout "
    "Dropout1d Dropout2d Dropout3d Dropout2D Dropout3D AlphaDropout ChannelShuffle}"
)


def own_weight(made: ExactObject) -> Tensor:
    return tensor(made.attrs["weight"])


def linear(x: Tensor, weight: Any, bias: Any = None, of: ExactObject | None = None) -> Tensor:
    matrix = tensor(weight)
    outputs, inputs = matrix.shape[: matrix.rank][:: -1 if matrix.kind == PADDLE else 1]
    x = with_last(x, inputs)
    check_width(x, -1, inputs, of, (0, "in_features"))
    check_fits_weight(x, matrix, of)
    return resized(x, -1, outputs).copy(dtype=matrix.dtype or x.dtype, device=matrix.device or x.device).laid_out()


def run_linear(made: ExactObject, input: Any) -> Tensor:
    return linear(tensor(input, own_weight(made).kind), made.attrs["weight"], of=made)


def linear_layer(in_features: Any, out_features: Any, bias: Any = True) -> ExactObject:
    features = {"in_features": in_features, "out_features": out_features}
    return ExactObject("", run_linear, weight=weight(out_features, in_features), **features)


def _bilinear(in1_features: Any, in2_features: Any, out_features: Any, bias: Any = True) -> ExactObject:
    def run(made: ExactObject, first: Any, second: Any) -> Tensor:
        check_width(tensor(first), -1, size(in1_features), made, (0, "in1_features"))
        check_width(tensor(second), -1, size(in2_features), made, (1, "in2_features"))
        return resized(tensor(first), -1, out_features)

    return ExactObject("", run)


def _embed(x: Tensor, weight: Any, *_: Any, of: ExactObject | None = None, **__: Any) -> Tensor:
    table = tensor(weight)
    check_index(x)
    if type(rows := table.shape[0] if table.shape else None) is int and 0 < rows <= (x.largest or -1):
        message = Message(
            "The indices go up to {index}, but the embedding has only {count} rows.", index=x.largest or 0, count=rows
        )
        raise TensorError("shape", message, x, layer=of)
    check_fits_weight(x.copy(dtype=None), table, of)
    if x.input is not None and not x.shape:
        x.input.is_embedded = True
        x = with_rank(x, *("batch", "seq", "n")[: x.input.rank])
    return table.shaped((*x.shape, table.shape[-1]), is_open=x.is_open).laid_out()


def _embedding(num_embeddings: Any, embedding_dim: Any, *_: Any, **__: Any) -> ExactObject:
    def run(made: ExactObject, input: Any) -> Tensor:
        return _embed(tensor(input, own_weight(made).kind), made.attrs["weight"], of=made)

    counts = {"num_embeddings": num_embeddings, "embedding_dim": embedding_dim}
    return ExactObject("", run, weight=weight(num_embeddings, embedding_dim), **counts)


def _channel_norm(
    ranks: tuple[int, ...], argument: tuple[int, str], channels: Any, *, checks: Any = True
) -> ExactObject:
    """`ranks` are those that it takes; none stands for any."""

    def run(made: ExactObject, input: Any) -> Tensor:
        own = own_weight(made)
        x = tensor(input, own.kind)
        if len(ranks) == 1:
            x = with_rank(x, "batch", own.shape[0], *SPATIAL_NAMES[ranks[0] - 2])
        if ranks:
            check_rank(x, made.name, *ranks)
        if checks is True and not x.is_open and x.rank > 1:
            check_width(x, 1, own.shape[0], made, argument)
            check_fits_weight(x, own, made)
        return x.copy()

    return ExactObject("", run, weight=weight(channels), **{argument[1]: channels})


def _batch_norm(
    ranks: tuple[int, ...], num_features: Any, *args: Any, affine: Any = True, **keywords: Any
) -> ExactObject:
    is_plain = len(args) < 3 and (affine is True or keywords.get("track_running_stats", True) is True)
    return _channel_norm(ranks, (0, "num_features"), num_features, checks=is_plain)


def _instance_norm(spatial: int, num_features: Any, *_: Any, affine: Any = False, **__: Any) -> ExactObject:
    """Without weights it takes any number of channels, and it always takes a single sample too."""

    def run(made: ExactObject, input: Any) -> Tensor:
        x = tensor(input)
        check_rank(x, made.name, spatial + 1, spatial + 2)
        if affine is True and len(x.shape) > spatial:
            check_width(x, -spatial - 1, size(num_features), made, (0, "num_features"))
        return x.copy()

    return ExactObject("", run)


def _group_norm(num_groups: Any, num_channels: Any, eps: Any = 0, affine: Any = True, **_: Any) -> ExactObject:
    check_divides(num_groups, num_channels)
    return _channel_norm((), (1, "num_channels"), num_channels, checks=affine)


def check_divides(groups: Any, channels: Any) -> None:
    if type(groups) is type(channels) is int and groups > 0 and channels % groups:
        message = Message("{channels} cannot be divided into {groups} equal parts.", channels=channels, groups=groups)
        raise TensorError("shape", message)


def _prelu(num_parameters: Any = 1, *_: Any, **__: Any) -> ExactObject:
    return _channel_norm(
        (), (0, "num_parameters"), num_parameters, checks=type(num_parameters) is int and num_parameters > 1
    )


def _normalise_last(x: Tensor, normalized_shape: Any, *_: Any, of: ExactObject | None = None, **__: Any) -> Tensor:
    last = sizes([normalized_shape])
    x = with_last(x, *last)
    if len(last) == 1:
        check_width(x, -1, last[0], of, (0, "normalized_shape"))
    elif len(x.shape) < len(last) or any(map(differ, x.shape[-len(last) :], last)):
        wanted = x.shaped(last, is_open=True).text
        raise TensorError(
            "shape",
            Message("The normalization layer expects shape {wanted}, but gets {shape}.", wanted=wanted, shape=x.text),
            x,
        )
    return x.copy()


def _layer_norm(normalized_shape: Any, *_: Any, **__: Any) -> ExactObject:
    def run(made: ExactObject, input: Any) -> Tensor:
        x = tensor(input)
        return (
            _normalise_last(x, normalized_shape, of=made) if type(normalized_shape) in (int, list, tuple) else x.copy()
        )

    return ExactObject(
        "", run, normalized_shape=normalized_shape if type(normalized_shape) is not int else (normalized_shape,)
    )


def _gate(x: Tensor, dim: int = -1) -> Tensor:
    whole = x.shape[x.axis(dim)]
    check_divides(2, whole)
    return resized(x, dim, whole // 2)


def _lazy_linear(out_features: Any, bias: Any = True) -> ExactObject:
    return ExactObject("", lambda made, x: resized(with_last(tensor(x), unknown_size()), -1, out_features))


APIS = [
    layer("torch.nn.Linear", linear_layer),
    layer("torch.nn.LazyLinear", _lazy_linear),
    layer("torch.nn.Bilinear", _bilinear),
    operator("{torch paddle}.nn.functional.linear", linear),
    layer("{torch paddle}.nn.Embedding", _embedding),
    operator("{torch paddle}.nn.functional.embedding", _embed),
    layer("{torch.nn.BatchNorm1d paddle.nn.BatchNorm1D}", partial(_batch_norm, (2, 3))),
    layer("{torch.nn.BatchNorm2d paddle.nn.BatchNorm2D}", partial(_batch_norm, (4,))),
    layer("{torch.nn.BatchNorm3d paddle.nn.BatchNorm3D}", partial(_batch_norm, (5,))),
    layer("{torch paddle}.nn.SyncBatchNorm", partial(_batch_norm, ())),
    *(
        layer(f"{{torch.nn.InstanceNorm{n}d paddle.nn.InstanceNorm{n}D}}", partial(_instance_norm, n))
        for n in (1, 2, 3)
    ),
    layer("{torch paddle}.nn.GroupNorm", _group_norm),
    layer("{torch paddle}.nn.{LayerNorm RMSNorm}", _layer_norm),
    operator("{torch paddle}.nn.functional.{layer_norm rms_norm}", _normalise_last),
    operator("{torch paddle}.nn.functional.{batch_norm group_norm}", unchanged),
    layer("{torch paddle}.nn.PReLU", _prelu),
    layer("{torch paddle}.nn." + _WITHOUT_EFFECT, as_layer(unchanged)),
    layer("{torch paddle}.nn.Identity", lambda *_, **__: ExactObject("", lambda made, x: x)),
    layer("{torch paddle}.nn.{Softmax LogSoftmax}", as_layer(softmax, "dim")),
    layer("torch.nn.GLU", as_layer(_gate, "dim")),
    operator("{torch paddle}.nn.functional.glu", _gate),
    layer(
        "torch.nn.Flatten",
        as_layer(lambda x, start_dim=1, end_dim=-1: flatten(x, start_dim, end_dim), "start_dim", "end_dim"),
    ),
    layer("torch.nn.Unflatten", as_layer(unflatten, "dim", "unflattened_size")),
]
