"""Changes to pygls: for documents, for cancelling, and for messages that are malformed or come at the wrong time.

The server adds these to LSP, beside its commands:

- A diagnostic's `data` has `binary` for a file that an editor cannot show, and `outdatedText` for an open log that has
  more on disk.
- With the experimental capability `diagnosticsInHover`, a hover leaves out what a log's diagnostic says.
- With `environmentNotification`, it sends `trainlint/environment` with a script's `uri`, a short `name` and a `text`.
- The settings may have `interpreter`, the Python that is chosen in the editor.
- A log's lens runs `trainlint.showCause`, which needs `window/showDocument`.
"""

from collections.abc import Callable, Generator
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidRequest, JsonRpcServerNotInitialized
from pygls.protocol import LanguageServerProtocol, lsp_method


class Protocol(LanguageServerProtocol):
    """Leaves the texts to `documents`, and counts in UTF-16, which every client must accept.

    pygls splits lines with `str.splitlines`, so after a form feed or U+2028 it would edit the wrong line.
    """

    @property
    def was_shut_down(self) -> bool:
        return self._shutdown

    def structure_message(self, data: dict[str, Any]) -> Any:
        """Every request must get an answer. pygls gives none to one whose parameters are wrong."""
        try:
            return super().structure_message(data)
        except JsonRpcException as error:
            if "id" in data and "method" in data:
                self._send_response(data["id"], error=error.to_response_error())
            raise

    def handle_message(self, message: Any) -> None:
        """LSP wants an error for a request before `initialize` or after `shutdown`. pygls leaves the latter waiting."""
        method = getattr(message, "method", None)
        if method == types.WORKSPACE_EXECUTE_COMMAND and not message.params.arguments:
            message.params.arguments = None  # or pygls would not let a command's argument be left out
        is_early = self._workspace is None and method != types.INITIALIZE
        if method in (None, types.EXIT) or not (is_early or self._shutdown):
            super().handle_message(message)
        elif hasattr(message, "id"):
            error = JsonRpcServerNotInitialized() if is_early else JsonRpcInvalidRequest()
            self._send_response(message.id, error=error.to_response_error())

    def when_answered(self, callback: Callable[[], None]) -> None:
        """Call back when the current request is answered. pygls answers a cancelled command but does not stop it."""
        answer = None if self.msg_id is None else self._request_futures.get(self.msg_id)
        if answer is None:
            callback()
        else:
            answer.add_done_callback(lambda _: callback())

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(self, params: types.InitializeParams) -> Generator[Any, Any, types.InitializeResult]:
        result: types.InitializeResult = yield from super().lsp_initialize(params)
        result.capabilities.position_encoding = types.PositionEncodingKind.Utf16
        return result

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        self.fm.features[types.TEXT_DOCUMENT_DID_OPEN](params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        self.fm.features[types.TEXT_DOCUMENT_DID_CHANGE](params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self.fm.features[types.TEXT_DOCUMENT_DID_CLOSE](params)

    @lsp_method(types.NOTEBOOK_DOCUMENT_DID_OPEN)
    def lsp_notebook_document__did_open(self, params: types.DidOpenNotebookDocumentParams) -> None:
        self.fm.features[types.NOTEBOOK_DOCUMENT_DID_OPEN](params)

    @lsp_method(types.NOTEBOOK_DOCUMENT_DID_CHANGE)
    def lsp_notebook_document__did_change(self, params: types.DidChangeNotebookDocumentParams) -> None:
        self.fm.features[types.NOTEBOOK_DOCUMENT_DID_CHANGE](params)

    @lsp_method(types.NOTEBOOK_DOCUMENT_DID_CLOSE)
    def lsp_notebook_document__did_close(self, params: types.DidCloseNotebookDocumentParams) -> None:
        self.fm.features[types.NOTEBOOK_DOCUMENT_DID_CLOSE](params)
