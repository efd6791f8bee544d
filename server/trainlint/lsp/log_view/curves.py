"""The commands behind the editor's view of a log's curves.

`trainlint.curves` answers with the `axis` and `curves` (each a `name` and `values`), each point's line and column in
`places`, the `findings`, and a `note` on what could not be read. `trainlint.placeInLog` turns one of `places` into the
editor's position.
"""

import asyncio
import math
from bisect import bisect_left
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from trainlint.checking.growing_logs import CurveFollower
from trainlint.findings import Finding, Role, Span
from trainlint.link.log_layout import Point
from trainlint.lsp.documents.document import path_of
from trainlint.lsp.documents.positions import START
from trainlint.lsp.failures.log_ranges import ranges_in
from trainlint.lsp.session import Session
from trainlint.messages import in_words, worded
from trainlint.settings import Settings
from trainlint.workspace.files import Workspace

MAX_FOLLOWED = 8  # the latest


@dataclass(frozen=True, slots=True)
class CurvesRequest:
    uri: str


@dataclass(frozen=True, slots=True)
class PlaceRequest:
    uri: str
    line: int
    column: int


class CurveHandlers:
    def __init__(self, server: LanguageServer, session: Session) -> None:
        self._thread = ThreadPoolExecutor(1, "curves")
        self._followers: dict[Path, CurveFollower] = {}  # only that thread touches them

        @server.command("trainlint.curves")
        async def curves(request: CurvesRequest) -> dict[str, object]:
            path = path_of(request.uri)
            settings = (await session.configuration()).for_file(path)
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._curves, path, settings)

        @server.command("trainlint.placeInLog")
        async def place_in_log(request: PlaceRequest) -> types.Position:
            return await asyncio.get_running_loop().run_in_executor(self._thread, _position, request)

    def _curves(self, path: Path, settings: Settings) -> dict[str, object]:
        follower = self._followers.pop(path, None) or CurveFollower(path)
        self._followers = dict([*self._followers.items(), (path, follower)][-MAX_FOLLOWED:])
        points, report = follower.read(Workspace(), settings)
        columns: dict[str, list[float | None]] = {
            worded("Loss"): [point.loss for point in points],
            worded("Learning rate"): [point.rate for point in points],
            worded("Gradient norm"): [point.norm for point in points],
            worded("Loss scale"): [point.scale for point in points],
        }
        notes = [in_words(problem.message) for problem in report.problems]
        places = [(point.line, point.column) for point in points]
        label, axis = _axis(points)
        return {
            "note": " ".join(notes) or ("" if points else worded("No training loss was found in this log.")),
            "axis": {"name": label, "values": axis},
            "places": places,
            "curves": [
                {"name": name, "values": [one if one is not None and math.isfinite(one) else None for one in values]}
                for name, values in columns.items()
                if any(one is not None for one in values)
            ],
            "findings": [_mark(one, places) for one in report.findings if one.log and one.log.role != Role.CONSEQUENCE],
        }


def _axis(points: Sequence[Point]) -> tuple[str, list[float]]:
    """The first count that rises through the whole log."""
    counts: dict[str, list[float | None]] = {
        worded("Step"): [point.step for point in points],
        worded("Epoch"): [point.epoch for point in points],
        worded("Line"): [point.line for point in points],
    }
    for name, values in counts.items():
        if (rising := sorted({value for value in values if value is not None})) == values:
            return name, rising
    return worded("Sample"), list(range(len(points)))


def _mark(finding: Finding, places: Sequence[tuple[int, int]]) -> dict[str, object]:
    place = finding.span.line, finding.span.column
    after = bisect_left(places, place)
    is_inside = after > 0 and places[after - 1][0] == place[0] and place not in places
    return {
        "rule": finding.rule,
        "severity": finding.severity.value,
        "message": in_words(finding.message),
        "place": place,
        "point": min(after - is_inside, len(places) - 1),
    }


def _position(request: PlaceRequest) -> types.Position:
    span = Span(request.line, request.column, request.line, request.column)
    with Workspace().open_stored(path_of(request.uri)) as file:
        return ranges_in(file, [span], [START], lambda: None)[span].start
