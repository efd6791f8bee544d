"""The index of a model that is saved in several files."""

from collections.abc import Callable
from pathlib import Path
from typing import IO

from trainlint.checkpoints import headers
from trainlint.checkpoints.verdict import AGAIN, UNKNOWN, ReadOptions, Verdict, too_large, wrong_format
from trainlint.findings import Severity

MAX_SHARDS = 10_000
MAX_NAMED_SHARDS = 3


def _is_file_name(name: str) -> bool:
    return name.isprintable() and len(name.encode()) < 256 and name not in ("", "..") and Path(name).name == name


def judge_index(
    path: Path, file: IO[bytes], reading: ReadOptions, judge: Callable[[Path, ReadOptions], Verdict]
) -> Verdict:
    try:
        listed = headers.mapping_in(file.read(headers.MAX_BYTES + 1)).get("weight_map")
    except headers.TooLargeError:
        return too_large(f"it has over {headers.MAX_VALUES:,} values or {headers.MAX_BYTES:,} bytes")
    except ValueError:
        listed = None
    if not isinstance(listed, dict):
        return wrong_format(f"is no valid shard index: it has no `weight_map` that can be read. {AGAIN}")
    names = {name for name in listed.values() if isinstance(name, str)}
    if len(names) > MAX_SHARDS:
        return too_large(f"it lists over {MAX_SHARDS:,} shards")
    shards = sorted(filter(_is_file_name, names))
    verdicts = {}
    for name in shards:
        try:
            if reading.thorough:
                verdicts[name] = UNKNOWN if name.lower().endswith(".json") else judge(path.with_name(name), reading)
            else:
                reading.opener(path.with_name(name)).close()
                verdicts[name] = UNKNOWN
        except FileNotFoundError:
            continue
        except OSError as error:
            raise OSError(f"its shard {name}: {(error.strerror or str(error)).lower()}") from error
    missing = [name for name in shards if name not in verdicts]
    if missing and (verdicts or reading.thorough):  # a repository often has an index without its shards
        more = f" and {len(missing) - MAX_NAMED_SHARDS} more" if len(missing) > MAX_NAMED_SHARDS else ""
        return Verdict(
            f"lists {len(shards)} shards, and {', '.join(missing[:MAX_NAMED_SHARDS])}{more} "
            f"{'is' if len(missing) == 1 else 'are'} not beside it. Resume the download.",
            "checkpoint-shard-missing",
        )
    for name, verdict in verdicts.items():
        if verdict.rule is not None and verdict.severity is Severity.ERROR:
            return Verdict(f"lists {name}, which {verdict.words}", verdict.rule)
    return Verdict(f"lists {len(shards)} shards, and {'none' if missing else 'each'} of them is there.")
