"""The commands of `workspace/executeCommand`: checks on request. Each takes one of the `Request` classes.

A check answers with `summary`, the number of `findings`, `cause` and `source` (`uri`, `line` from 0) where a run
failed, a plain `text` with its `links`, and the masked `markdown`. It reports work-done progress, and shows its summary
as a message. With a `token`, the progress comes under that token, and there is no message.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from trainlint.findings import Finding, Span
from trainlint.lsp.commands import report_text
from trainlint.lsp.commands.progress import ProgressTask
from trainlint.lsp.commands.requested_check import RequestedCheck, RequestResult
from trainlint.lsp.diagnostics.results import MeasuredFile
from trainlint.lsp.documents.document import path_of, uri_of, well_formed
from trainlint.lsp.documents.positions import BYTE_ORDER_MARK
from trainlint.lsp.failures.diagnoses import Diagnosis, JobReader
from trainlint.lsp.session import Session
from trainlint.places import place_of

CLEAR_FINDINGS = "trainlint.clearFindings"
MAX_FOLLOWED = 8  # the latest

Answer = dict[str, object] | None


@dataclass(frozen=True, slots=True)
class PathsRequest:
    uris: list[str] = field(default_factory=list)  # none stands for the workspace's folders
    token: str | None = None
    follow: bool = False  # of one log: read on from where the last such request ended
    report: bool = False  # only answer, and add the stored failures


@dataclass(frozen=True, slots=True)
class OutputsRequest:
    """From then on, the notebook's saved outputs do not count."""

    uri: str
    cells: list[dict[str, Any]]  # each with its `uri`, the `source` that ran, and its `outputs` as in nbformat


@dataclass(frozen=True, slots=True)
class TextRequest:
    text: str
    name: str = "text"
    folder: str | None = None
    token: str | None = None
    page: str | None = None  # the URI at which the client shows the answer
    programs: list[str] = field(default_factory=list)  # what was started, if the text is a run's that has just ended


@dataclass(frozen=True, slots=True)
class ClearRequest:
    """With no field set, all findings are cleared."""

    programs: list[str] | None = None  # clears the failures of these
    uri: str | None = None  # clears the failures at this script's `line`, from 0
    line: int = 0


class CommandHandlers:
    def __init__(self, server: LanguageServer, session: Session) -> None:
        self._server = server
        self._session = session
        self._store = session.store
        self._followed: dict[Path, JobReader] = {}
        self._output_numbers = count(1)

        @server.command("trainlint.checkPaths")
        async def check_paths(request: PathsRequest = PathsRequest()) -> Answer:
            return await self._check_paths(request)

        @server.command("trainlint.checkText")
        async def check_text(request: TextRequest) -> Answer:
            return await self._check_text(request)

        @server.command("trainlint.setOutputs")
        def set_outputs(request: OutputsRequest) -> None:
            session.change_notebook(request.uri, lambda notebook: notebook.set_outputs(request.cells))

        @server.command(CLEAR_FINDINGS)
        async def clear_findings(request: ClearRequest = ClearRequest()) -> None:
            if request.programs is not None:
                self._store.end_run(_resolved(request.programs), logs_too=True)
            elif request.uri is not None:
                self._store.clear_line(path_of(request.uri), request.line + 1)
            else:
                self._store.clear()
            await session.show_stored()

    async def _check_paths(self, request: PathsRequest) -> Answer:
        paths = [path_of(uri) for uri in request.uris] or self._folders()
        task, requested = await self._prepare(request.token)
        readers = self._store.open_readers()
        if request.follow and len(paths) == 1:
            followed = self._followed.pop(paths[0], None) or JobReader(paths, follow=True)
            reader = readers.setdefault(paths[0], followed)
            self._followed = dict([*self._followed.items(), (paths[0], reader)][-MAX_FOLLOWED:])
        result = await task.run(lambda: requested.of_paths(paths, readers))
        if result is None:
            return None
        if not request.report:
            self._store.add(result.diagnoses)
            self._store.add_files(lambda path: any(map(path.is_relative_to, paths)), result.files)
            await self._session.show_stored()
        elif not result.diagnoses:
            result.findings[:0] = self._store.failures_in(paths)
        folder = next((f for f in self._folders() if all(path.is_relative_to(f) for path in paths)), None)
        return self._answer(result, folder or _common_folder(paths), request.token)

    async def _check_text(self, request: TextRequest) -> Answer:
        folder = path_of(request.folder) if request.folder else next(iter(self._folders()), path_of("untitled:text"))
        name = Path(request.name).name
        text = well_formed(request.text).removeprefix(BYTE_ORDER_MARK)
        task, requested = await self._prepare(request.token)
        result = await task.run(lambda: requested.of_text(text, folder / f"<{name}>"))
        if result is None:
            return None
        if result.diagnoses and report_text.cause_of(result.findings):
            output = _renamed(result.diagnoses[0], folder / f"<{name} #{next(self._output_numbers)}>", request.page)
            # A paste may be of any age, so it replaces no log's failure. One with no known program replaces its like.
            programs = (output.programs | _resolved(request.programs)) or frozenset([f"<{name}>"])
            self._store.end_run(programs, logs_too=bool(request.programs))
            self._store.add([replace(output, programs=programs)])
            await self._session.show_stored()
        return self._answer(result, folder, request.token)

    async def _prepare(self, token: str | None) -> tuple[ProgressTask, RequestedCheck]:
        task = ProgressTask(self._server, token)
        configuration = await self._session.configuration()
        return task, RequestedCheck(configuration, dict(self._session.documents), task.raise_if_cancelled, task.report)

    def _answer(self, result: RequestResult, folder: Path, token: str | None) -> Answer:
        cause = report_text.cause_of(result.findings)
        source = cause.log.source if cause and cause.log else None
        source = None if source and result.workspace.cells(source.path) else source  # a cell has no URI of ours
        summary, headline = report_text.summary(result), report_text.headline(cause) if cause else None
        if token is None:  # a client with a token of its own shows the answer itself
            message = " ".join(filter(None, ["trainlint:", summary, headline]))
            self._server.window_show_message(types.ShowMessageParams(types.MessageType.Info, message))
        return {
            "summary": summary,
            "findings": len(result.findings),
            "cause": headline,
            "source": source and {"uri": uri_of(source.path), "line": source.line - 1},
            "text": report_text.page(result, folder),
            "links": _links(result, folder),
            "markdown": report_text.markdown(result, folder),
        }

    def _folders(self) -> list[Path]:
        workspace = self._server.workspace
        uris = [folder.uri for folder in workspace.folders.values()] or filter(None, [workspace.root_uri])
        return [path_of(uri) for uri in uris]


def _resolved(programs: Sequence[str]) -> frozenset[str]:
    """A program is a script's URI, or else any name."""
    return frozenset(os.path.realpath(path_of(one)) if one.startswith("file:") else one for one in programs)


def _renamed(output: Diagnosis, path: Path, page: str | None) -> Diagnosis:
    """The diagnosis under another path, since the store tells outputs apart by path."""

    def moved(finding: Finding) -> Finding:
        return replace(finding, path=path, related=tuple(replace(place, path=path) for place in finding.related))

    return replace(output, findings=list(map(moved, output.findings)), files={path: MeasuredFile(page)})


def _links(result: RequestResult, folder: Path) -> list[dict[str, object]]:
    """The places in files that the page names, each with its text on the page."""
    places = [(one.path, one.span) for one in result.findings]
    sources = (one.log.source for one in result.findings if one.log and one.log.source)
    places += ((source.path, Span(source.line, 1, source.line, 1)) for source in sources)
    links: dict[str, dict[str, object]] = {}
    for path, span in places[-2 * report_text.MAX_PAGE_FINDINGS :]:
        if not path.name.startswith("<"):
            place = place_of(result.workspace, path, span)
            text = f"{report_text.relative_name(path, folder)}:{place.line}"
            links[text] = {"text": text, "uri": uri_of(path), "line": span.line - 1 if place.cell is None else 0}
    return list(links.values())


def _common_folder(paths: Sequence[Path]) -> Path:
    try:
        return Path(os.path.commonpath([path.parent for path in paths]))
    except ValueError:  # none, or on several drives
        return Path()
