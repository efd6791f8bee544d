"""safetensors: a header's length in 8 bytes, the header in JSON, then the tensors without a gap."""

import json
from typing import IO

from trainlint.checkpoints.verdict import AGAIN, Verdict, shortfall, truncated, wrong_format

MAX_HEADER_BYTES = 100_000_000  # the format's own limit


def _invalid(detail: str) -> Verdict:
    return wrong_format(f"is no valid safetensors file: {detail}. {AGAIN}")


def judge_safetensors(file: IO[bytes], size: int) -> Verdict:
    length = int.from_bytes(file.read(8), "little")
    if length > MAX_HEADER_BYTES:
        return _invalid(f"its header claims {length:,} bytes")
    if 8 + length > size:
        return truncated(f"its {size:,} bytes end inside its header")
    try:
        header = json.loads(file.read(length))
        spans = sorted(tuple(tensor["data_offsets"]) for name, tensor in header.items() if name != "__metadata__")
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        return _invalid("its header cannot be read")
    end = 0
    for span in spans:
        if len(span) != 2 or span[0] != end or type(span[1]) is not int or not end <= span[1] < 2**64:
            return _invalid("the tensors in its header overlap or leave gaps")
        end = span[1]
    expected = 8 + length + end
    if size < expected:
        return shortfall(size, expected)
    if size > expected:
        return _invalid(f"{size - expected:,} bytes follow its last tensor")
    return Verdict("is a whole safetensors file. The format has no checksums.")
