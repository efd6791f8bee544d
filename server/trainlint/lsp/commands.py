"""The commands of `workspace/executeCommand`: checks on request. docs/editor.md gives their arguments."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from trainlint.lsp import digest
from trainlint.lsp.documents import path_of, uri_of, well_formed
from trainlint.lsp.positions import BYTE_ORDER_MARK
from trainlint.lsp.progress import Task
from trainlint.lsp.session import Session
from trainlint.lsp.stored_logs import FollowedLog
from trainlint.lsp.survey import Outcome, Survey

MAX_FOLLOWED = 8  # the latest

Answer = dict[str, object] | None


@dataclass(frozen=True, slots=True)
class PathsRequest:
    uris: list[str] = field(default_factory=list)  # none stands for the workspace's folders
    token: str | None = None
    follow: bool = False  # of one log: read on from where the last such request ended


@dataclass(frozen=True, slots=True)
class OutputsRequest:
    uri: str
    cells: list[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class TextRequest:
    text: str
    name: str = "text"
    folder: str | None = None
    token: str | None = None


class Commands:
    """Findings in files that are not open stay until the file is opened, changes, or is checked again."""

    def __init__(self, server: LanguageServer, session: Session) -> None:
        self._server = server
        self._session = session
        self._shown: set[Path] = set()
        self._followed: dict[Path, FollowedLog] = {}

        @server.command("trainlint.checkPaths")
        async def check_paths(request: PathsRequest = PathsRequest()) -> Answer:
            return await self._check_paths(request)

        @server.command("trainlint.checkText")
        async def check_text(request: TextRequest) -> Answer:
            return await self._check_text(request)

        @server.command("trainlint.setOutputs")
        def set_outputs(request: OutputsRequest) -> None:
            session.change_notebook(request.uri, lambda notebook: notebook.set_outputs(request.cells))

        @server.command("trainlint.clearFindings")
        def clear_findings() -> None:
            self._withdraw(list(self._shown))

    def forget(self, uris: Iterable[str]) -> None:
        """These files have been opened, or have changed."""
        self._withdraw(map(path_of, uris))

    async def _check_paths(self, request: PathsRequest) -> Answer:
        paths = [path_of(uri) for uri in request.uris] or self._folders()
        task, survey = await self._prepare(request.token)
        if request.follow and len(paths) == 1 and not os.path.isdir(paths[0]):
            followed = self._followed.pop(paths[0], None) or FollowedLog()
            self._followed = dict([*self._followed.items(), (paths[0], followed)][-MAX_FOLLOWED:])
            outcome = await task.run(lambda: survey.of_growing_log(paths[0], followed))
        else:
            outcome = await task.run(lambda: survey.of_paths(paths))
        if outcome is None:
            return None
        self._withdraw([shown for shown in self._shown if any(map(shown.is_relative_to, paths))])
        for path, diagnostics in outcome.diagnostics.items():
            if not self._is_live(path):
                self._shown.add(path)
                self._publish(path, diagnostics)
        folder = next((f for f in self._folders() if all(path.is_relative_to(f) for path in paths)), None)
        return self._answer(outcome, folder or _common_folder(paths), request.token)

    async def _check_text(self, request: TextRequest) -> Answer:
        folder = path_of(request.folder) if request.folder else next(iter(self._folders()), path_of("untitled:text"))
        path = folder / f"<{Path(request.name).name}>"
        text = well_formed(request.text).removeprefix(BYTE_ORDER_MARK)
        task, survey = await self._prepare(request.token)
        outcome = await task.run(lambda: survey.of_text(text, path))
        return None if outcome is None else self._answer(outcome, folder, request.token)

    async def _prepare(self, token: str | None) -> tuple[Task, Survey]:
        task = Task(self._server, token)
        configuration = await self._session.configuration()
        return task, Survey(configuration, dict(self._session.documents), task.checkpoint, task.report)

    def _answer(self, outcome: Outcome, folder: Path, token: str | None) -> Answer:
        cause = digest.cause_of(outcome.findings)
        source = cause.log.source if cause and cause.log else None
        source = None if source and outcome.workspace.cells(source.path) else source  # a cell has no URI of ours
        summary, headline = digest.summary(outcome), digest.headline(cause) if cause else None
        if token is None:  # a client with a token of its own shows the answer itself
            message = " ".join(filter(None, ["trainlint:", summary, headline]))
            self._server.window_show_message(types.ShowMessageParams(types.MessageType.Info, message))
        return {
            "summary": summary,
            "findings": len(outcome.findings),
            "cause": headline,
            "source": source and {"uri": uri_of(source.path), "line": source.line - 1},
            "text": digest.page(outcome, folder),
            "markdown": digest.markdown(outcome, folder),
        }

    def _folders(self) -> list[Path]:
        workspace = self._server.workspace
        uris = [folder.uri for folder in workspace.folders.values()] or filter(None, [workspace.root_uri])
        return [path_of(uri) for uri in uris]

    def _is_live(self, path: Path) -> bool:
        document = self._session.documents.get(path)
        return document is not None and document.kind is not None

    def _withdraw(self, paths: Iterable[Path]) -> None:
        for path in self._shown.intersection(paths):
            self._shown.remove(path)
            self._publish(path, [])

    def _publish(self, path: Path, diagnostics: list[types.Diagnostic]) -> None:
        self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri_of(path), diagnostics))


def _common_folder(paths: Sequence[Path]) -> Path:
    try:
        return Path(os.path.commonpath([path.parent for path in paths]))
    except ValueError:  # none, or on several drives
        return Path()
