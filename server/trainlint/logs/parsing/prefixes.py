"""Parses the prefix that a launcher, scheduler or logger puts before a line: rank, host, level and time."""

import re
from functools import lru_cache
from typing import NamedTuple

from trainlint.logs.patterns import Regex, shape_of

_CLOCK = r"\d\d:\d\d:\d\d(?>(?:[.,:]\d{1,9})?)"
_DATE = r"(?:\d{4}[-/]\d\d[-/]\d\d|\d\d[-/]\d\d(?:[-/]\d{2,4})?|(?:[A-Z][a-z]{2} ){1,2} ?\d{1,2})"
_TIME = rf"(?:{_DATE}[ T_])?{_CLOCK}(?: ?(?:Z|UTC|[+-]\d\d:?\d\d)| \d{{4}}(?=[ \[]))?"
_LEVEL = r"(?P<level>DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL|FATAL)"
_NAME = r"[\w.:/<>-]{1,80}+"

# A line may have several of these, in any order. The groups `rank`, `local` and `who` identify the process.
_FORMS = (
    r" {0,3}\[rank(?P<rank>\d{1,6})\](?:(?P<hook>: )|:)",  # torch's excepthook; `--tee` puts no space
    r"\[(?:default|trainer|worker)(?P<local>\d{1,6})\]: ?",  # torchrun --tee
    r"\[\d{1,6},(?P<local>\d{1,6})\] ?<std(?:out|err)>: ?",  # mpirun --tag-output
    r"\[(?P<local>\d{1,6})\](?:<std(?:out|err)>: ?| )",  # Horovod, MPICH
    r" {0,4}(?P<local>\d{1,5}):(?: |$)",  # srun -l
    r"\[(?i:rank)[ :=_]{0,2}(?P<local>\d{1,6})(?:/\d{1,6})?\]:? ?",
    r"\((?P<who>[\w.]{0,80}+ ?pid=\d{1,9})[^)]{0,80}+\) ?",  # Ray
    r"\[(?P<who>pod/[^\]]{1,200}+)\] ?",  # kubectl logs --prefix
    r"(?P<who>[a-z][\w.-]{0,60}[-_]\d{1,4}) {1,30}+\|(?: |$)",  # docker compose
    r"(?P<who>\d{1,3}(?:\.\d{1,3}){3}|(?:[a-z-]{0,30}(?:node|gpu|host|server|-)\d|[a-z]{1,30}+\d\d)[a-z\d-]{0,30}+)"
    r":(?: |$)",  # pdsh, which DeepSpeed uses
    r"std(?:out|err) [FP] ",  # a container runtime's file
    rf"\[?(?P<glog>[IWEF])(?P<time>\d{{3,8}} {_CLOCK})(?: {{1,8}}+\d{{1,20}}+)? [\w./-]{{1,200}}+:\d{{1,6}}\] ?",
    r"\[(?P<glog>[IWEF]) [\w./-]{1,200}+:\d{1,6}\] ?",
    rf"\[(?P<time>{_TIME})(?: [^\]]{{1,80}}+)?\](?:\[[^\]]{{1,80}}+\]){{0,2}}(?:: | - | )?",
    rf"(?P<time>{_TIME})(?: [-|] |: |[ \t]|(?=\[)|$)",
    # A logger's name, before its level:
    rf"(?:(?<=\d )|(?<=\d\] )|(?<=\d [-|] ))(?:{_NAME}(?: [-|] | )){{1,2}}(?=\[?{_LEVEL})",
    rf"(?:\[ {{0,4}}{_LEVEL} {{0,4}}\]|\({_LEVEL}\))(?:: | - | )?",
    rf"{_LEVEL}(?::[\w.]{{1,80}}+:| {{0,5}}[-|] (?:{_NAME} [-|] )?|: | )",
    r"\[[\w.]{1,60}\.py: ?\d{1,6}(?::\w{1,60})?\] ?",
    r" {0,3}>(?: |$|(?=>))",  # a quotation
    r" {0,12}[|+](?: |$)",  # an exception group
    r"`{1,3}(?:(?:python|bash|shell|text|console|sh|log)$)?",
)
_MAX_PREFIXES = 12
_FIRST, *_GROUPS = "|".join(_FORMS).split("(?P<")
# A group name must be unique in a pattern, so each name gets a number.
_PREFIX = Regex(_FIRST + "".join(f"(?P<_{number}_{group}" for number, group in enumerate(_GROUPS)))
_FIELDS = [group.partition(">")[0] for group in _GROUPS]
_MOMENT = Regex(r"(?:(\d\d)[-/]?(\d\d)[ T_])?(\d\d):(\d\d):(\d\d)(?:[.,](\d{1,6}))?")
_JSON_RANK = Regex(r'"(?:global_)?rank": ?"?(\d{1,6})')
_GLOG_LEVELS = {"I": "INFO", "W": "WARNING", "E": "ERROR", "F": "FATAL"}


class Prefix(NamedTuple):
    length: int = 0
    stream: str = ""
    rank: int | None = None
    level: str = ""
    time: str = ""
    from_hook: bool = False  # `[rank3]: `, which torch puts before an exception that nothing caught

    def within(self, outer: "Prefix") -> "Prefix":
        rank = outer.rank if self.rank is None else self.rank
        level, time = self.level or outer.level, self.time or outer.time
        return Prefix(self.length, outer.stream + self.stream, rank, level, time, self.from_hook)


NO_PREFIX = Prefix()


def prefix_of(line: str) -> Prefix:
    found = _matches(line)
    return _parsed(line[: found[-1].end()]) if found else NO_PREFIX


def _matches(line: str) -> list[re.Match[str]]:
    matches: list[re.Match[str]] = []
    at = 0
    while len(matches) < _MAX_PREFIXES and (found := _PREFIX.re.match(line, at)):
        matches.append(found)
        at = found.end()
    return matches


@lru_cache(maxsize=1024)
def _fields(shape: str) -> list[tuple[str, slice]]:
    """Offsets of the rank, host, level and time fields. Prefixes that differ only in digits share them."""
    groups = ((found, number) for found in _matches(shape) for number, text in enumerate(found.groups()) if text)
    return [(_FIELDS[number], slice(*found.span(number + 1))) for found, number in groups]


@lru_cache(maxsize=4096)
def _parsed(prefix: str) -> Prefix:
    values = [(field, prefix[place]) for field, place in _fields(shape_of(prefix))]
    last = dict(values)
    rank, glog, level = last.get("rank"), last.get("glog"), last.get("level", "")
    stream = rank or " ".join([value for name in ("who", "local") for field, value in values if field == name])
    level = _GLOG_LEVELS[glog] if glog else "WARNING" if level == "WARN" else level
    number = rank or last.get("local")
    from_hook = "hook" in last and not glog
    return Prefix(len(prefix), stream, int(number) if number else None, level, last.get("time", ""), from_hook)


def record_prefix(record: str, outer: Prefix) -> Prefix:
    """The rank and the time in a JSON log record, combined with the prefix before the record."""
    found = _JSON_RANK.re.search(record)
    time = _MOMENT.re.search(record, max(0, record.find('"time')))
    prefix = Prefix(0, found[1] if found else "", int(found[1]) if found else None, "", time[0] if time else "")
    return prefix.within(outer)


def moment(time: str) -> tuple[float, ...] | None:
    """Converts a time stamp into a tuple that can be compared with others of the same job."""
    found = _MOMENT.re.search(time)
    if found is None:
        return None
    return (*(float(part or 0) for part in found.groups()[:5]), float(f"0.{found[6] or 0}"))
