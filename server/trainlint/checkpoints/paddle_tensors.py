"""The `.pdiparams` file of `paddle.jit.save`: tensors end to end, each after a header with its type and shape."""

import math
import re
from typing import IO

from trainlint.checkpoints.verdict import UNKNOWN, Verdict, truncated
from trainlint.messages import Message

MAX_TENSORS = 200_000
HEADER_BYTES = 20  # two versions and a count of nested levels, which are all 0, and the length of the description

_ELEMENT_BYTES = {0: 1, 1: 2, 2: 4, 3: 8, 4: 2, 5: 4, 6: 8, 20: 1, 21: 1, 22: 2, 23: 8, 24: 16}
_DIMENSION = re.compile(rb"\x10([\x80-\xff]{0,8}[\0-\x7f])")  # a protobuf field, with seven bits in each byte


def judge_tensors(file: IO[bytes], size: int) -> Verdict:
    for _ in range(MAX_TENSORS):
        header = file.read(HEADER_BYTES)
        if any(header[:16]) or any(header[17:]):
            return UNKNOWN
        description = file.read(header[16]) if header[16:] else b""
        if len(header) < HEADER_BYTES or len(description) < header[16]:
            break
        if not re.match(rb"\x08[\0-\x06\x14-\x18]", description) or _DIMENSION.sub(b"", description[2:]):
            return UNKNOWN
        shape = (sum((byte & 127) << 7 * at for at, byte in enumerate(one)) for one in _DIMENSION.findall(description))
        end = file.tell() + math.prod(shape) * _ELEMENT_BYTES[description[1]]
        if end == size:
            return Verdict(Message("{this_file} ends with a whole tensor. This format has no index and no checksums."))
        if end > size:
            break
        file.seek(end)
    else:
        return UNKNOWN
    return truncated(Message("it ends after {size:,} bytes, in the middle of its data", size=size))
