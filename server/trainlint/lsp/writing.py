"""Answers the requests about a finding: hover, and code actions."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from trainlint.link.kinds import Kind
from trainlint.lsp.documents import path_of
from trainlint.lsp.fix_all import FIX_ALL, fix_all
from trainlint.lsp.hovers import hover_at
from trainlint.lsp.session import Session
from trainlint.lsp.silencing import silencing_actions

ACTION_KINDS = [types.CodeActionKind.QuickFix.value, FIX_ALL]


def asks_for(params: types.CodeActionParams, kind: str) -> bool:
    only = [asked.value if isinstance(asked, types.CodeActionKind) else asked for asked in params.context.only or ()]
    return any(not asked or f"{kind}.".startswith(f"{asked}.") for asked in only) if only else kind != FIX_ALL


class Writing:
    def __init__(self, server: LanguageServer, session: Session) -> None:
        self._server = server
        self._session = session
        self._thread = ThreadPoolExecutor(1, "actions")

        @server.feature(types.TEXT_DOCUMENT_HOVER)
        async def hover(params: types.HoverParams) -> types.Hover | None:
            result = await session.current(params.text_document.uri)
            able = server.client_capabilities.text_document
            formats = able.hover.content_format if able and able.hover else None
            markdown = types.MarkupKind.Markdown in (formats or ())
            return None if result is None else hover_at(result, params.position, markdown)

    async def actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        """Those besides the findings' own fixes. There are none where the text changes while they are made."""
        session = self._session
        document = session.documents.get(path_of(params.text_document.uri))
        if document is None or document.kind not in (Kind.SCRIPT, Kind.LAUNCH):
            return []
        result = await session.current(document.uri)
        if result is None or not result.findings:
            return []
        workspace = self._server.client_capabilities.workspace
        able = (workspace and workspace.workspace_edit) or types.WorkspaceEditClientCapabilities()
        versioned = bool(able.document_changes)
        can_create = types.ResourceOperationKind.Create in (able.resource_operations or ())
        documents = dict(session.documents)
        run = partial(asyncio.get_running_loop().run_in_executor, self._thread)
        actions: list[types.CodeAction] = []
        if asks_for(params, types.CodeActionKind.QuickFix.value):
            actions += await run(partial(silencing_actions, result, params.range, documents, versioned, can_create))
        if asks_for(params, FIX_ALL):
            settings = (await session.configuration()).for_file(document.path)
            actions += await run(partial(fix_all, result, settings, documents, versioned))
        return actions if session.documents.get(document.path) is document else []
