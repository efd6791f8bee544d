"""Reads the JSON that describes a checkpoint, in bounded memory."""

import json

MAX_BYTES = 100_000_000  # safetensors' own limit
MAX_VALUES = 2_000_000  # a tensor takes about eight JSON values


class TooLargeError(Exception):
    pass


def mapping_in(data: bytes) -> dict[str, object]:
    """Raises ValueError for anything but one object in strict JSON, in UTF-8."""
    if len(data) > MAX_BYTES or sum(map(data.count, b"{[,")) > MAX_VALUES:
        raise TooLargeError
    try:
        value = json.loads(data.decode(), parse_constant=_refuse)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("no object")
    return value


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")
