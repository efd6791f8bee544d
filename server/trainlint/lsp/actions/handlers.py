"""Answers the requests about a place in a text: hover, inlay hints and code actions."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from trainlint.checking.kinds import Kind
from trainlint.lsp.actions.fix_all import FIX_ALL, FIX_NOTEBOOK, fix_all
from trainlint.lsp.actions.hovers import hover_at
from trainlint.lsp.actions.silencing import silencing_actions
from trainlint.lsp.actions.tensor_shapes import inlay_hints, tensor_hover
from trainlint.lsp.commands.handlers import CLEAR_FINDINGS
from trainlint.lsp.configuration import IN_HOVER, has_extra
from trainlint.lsp.diagnostics.results import DocumentResult, EditSupport
from trainlint.lsp.documents.positions import share_a_line
from trainlint.lsp.session import Session
from trainlint.messages import worded

ACTION_KINDS = [types.CodeActionKind.QuickFix.value, FIX_ALL, FIX_NOTEBOOK]


def _asks_for(params: types.CodeActionParams, kind: str) -> bool:
    only = [asked.value if isinstance(asked, types.CodeActionKind) else asked for asked in params.context.only or ()]
    return any(not asked or f"{kind}.".startswith(f"{asked}.") for asked in only) if only else "fixAll" not in kind


def _one_above_other(first: types.Hover | None, second: types.Hover | None) -> types.Hover | None:
    if (
        first
        and second
        and isinstance(first.contents, types.MarkupContent)
        and isinstance(second.contents, types.MarkupContent)
    ):
        second.contents.value = f"{first.contents.value}\n\n---\n\n{second.contents.value}"
    return second or first


class ActionHandlers:
    def __init__(self, server: LanguageServer, session: Session) -> None:
        self._server = server
        self._session = session
        self._thread = ThreadPoolExecutor(1, "actions")

        @server.feature(types.TEXT_DOCUMENT_HOVER)
        async def hover(params: types.HoverParams) -> types.Hover | None:
            result = await session.current(params.text_document.uri)
            capabilities = server.client_capabilities.text_document
            formats = capabilities.hover.content_format if capabilities and capabilities.hover else None
            markdown = types.MarkupKind.Markdown in (formats or ())
            if result is None:
                return None
            place = result.document.joined(params.text_document.uri, types.Range(params.position, params.position))
            page = hover_at(result.shown, place.start, markdown, has_extra(server.client_capabilities, IN_HOVER))
            return _one_above_other(tensor_hover(result, place.start, markdown), page)

        @server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
        async def hints(params: types.InlayHintParams) -> list[types.InlayHint]:
            result = await session.current(params.text_document.uri)
            is_wanted = result is not None and (await session.configuration()).shows_hints(result.document.path)
            return inlay_hints(result, params.text_document.uri, params.range) if result and is_wanted else []

        @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(ACTION_KINDS))
        async def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
            """The actions for a range. Empty if the text changes while they are computed."""
            uri = params.text_document.uri
            asked_for = session.document(uri)
            actions = await self._other_actions(params)
            if _asks_for(params, types.CodeActionKind.QuickFix.value):
                actions[:0] = await session.fixes(uri, params.range, EditSupport.of(server.client_capabilities))
            return actions if session.document(uri) is asked_for else []

    def _clearing(self, result: DocumentResult, wanted: types.Range) -> list[types.CodeAction]:
        """The action that clears the first stored failure on these lines."""
        for finding, one in zip(result.findings, result.diagnostics, strict=True):
            if finding.marks_failure and share_a_line(one.range, wanted):
                place = {"uri": result.document.uri, "line": finding.span.line - 1}
                command = types.Command(worded("Clear this failure"), CLEAR_FINDINGS, arguments=[place])
                return [types.CodeAction(command.title, types.CodeActionKind.QuickFix, [one], command=command)]
        return []

    async def _other_actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        """The actions other than the findings' own fixes."""
        session = self._session
        uri = params.text_document.uri
        document = session.document(uri)
        if document is None or document.kind not in (Kind.SCRIPT, Kind.LAUNCH):
            return []
        result = await session.current(document.uri)
        if result is None or not result.findings:
            return []
        support = EditSupport.of(self._server.client_capabilities)
        documents = dict(session.documents)
        run = partial(asyncio.get_running_loop().run_in_executor, self._thread)
        actions: list[types.CodeAction] = []
        if _asks_for(params, types.CodeActionKind.QuickFix.value):
            wanted = document.joined(uri, params.range)
            actions += self._clearing(result, wanted)
            actions += await run(partial(silencing_actions, result, wanted, documents, support))
        scopes: list[str | None] = [uri] if _asks_for(params, FIX_ALL) else []
        scopes += [None] if document.cells and _asks_for(params, FIX_NOTEBOOK) else []
        for cell in scopes:
            settings = (await session.configuration()).for_file(document.path)
            actions += await run(partial(fix_all, result, cell, settings, documents, support))
        return actions
