"""A document's settings: its project's file, with the editor's laid over it. Shows the mistakes in both."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from lsprotocol import types

from trainlint.checking.catalog import all_rules
from trainlint.errors import InputError
from trainlint.languages import ENGLISH
from trainlint.lsp.documents.document import Document, uri_of
from trainlint.lsp.documents.positions import TOP, Ranges
from trainlint.messages import Message, in_words
from trainlint.settings import FILE_NAMES, Settings, SettingsFiles, SettingsMistake, key_of, parse
from trainlint.wording import printable
from trainlint.workspace.files import Workspace

SECTION = "trainlint"
IN_HOVER = "diagnosticsInHover"  # the editor's hover has a diagnostic's own message above ours

_HINTS = "shapeHints"
_CLIENT_KEYS = ("python", "terminal", "trace", _HINTS)  # a project's file has no such settings
_INTERPRETER = "interpreter"  # no setting: the client adds the one that is chosen in the editor
_EDITOR_FILE = Path(".vscode", "settings.json")


class Configuration:
    """A wrong setting is reported and left out, and the others still hold."""

    def __init__(
        self,
        warn: Callable[[InputError], None],
        documents: Mapping[Path, Document] | None = None,
        publish: Callable[[types.PublishDiagnosticsParams], None] = lambda _: None,
    ) -> None:
        """`documents` is the session's live table."""
        self.client = types.ClientCapabilities()
        self.client_language = ENGLISH
        self._warn = warn
        self._documents = {} if documents is None else documents
        self._publish = publish
        self._editor: dict[Path | None, Settings] = {}
        self._without_hints: set[Path | None] = set()
        self._editor_mistakes: list[tuple[Path | None, SettingsMistake]] = []
        self._files = SettingsFiles(Workspace(), all_rules)
        self._faulty_files: set[Path] = set()
        self._published: dict[str, list[types.Diagnostic]] = {}

    def snapshot(self, warn: Callable[[InputError], None]) -> "Configuration":
        """A copy for another thread."""
        copy = Configuration(warn)
        copy.client, copy._editor = self.client, self._editor
        return copy

    def reload_files(self) -> None:
        self._files = SettingsFiles(Workspace(), all_rules)

    def set_editor(self, sections: Mapping[Path | None, object]) -> None:
        """The editor's settings for each workspace folder, and under None those for files outside them."""
        self._editor_mistakes = []
        self._editor = {folder: self._parse(section, folder) for folder, section in sections.items()}
        self._without_hints = {
            key for key, one in sections.items() if isinstance(one, dict) and one.get(_HINTS) is False
        }

    def language(self) -> str:
        """The server has one language: the first workspace folder's setting, or else the editor's own language."""
        folder, editor = next(iter(self._editor.items()), (None, Settings()))
        file = self._files.nearest(folder) if folder else None
        return editor.language or (file and file.settings.language) or self.client_language

    def shows_hints(self, path: Path) -> bool:
        return self.workspace_folder(path) not in self._without_hints

    def workspace_folder(self, path: Path) -> Path | None:
        return next((parent for parent in path.parents if parent in self._editor), None)

    def of_editor(self, path: Path) -> Settings:
        return self._editor.get(self.workspace_folder(path), Settings())

    def for_file(self, path: Path) -> Settings:
        found = self._files.nearest(path.parent)
        if found is None:
            return self.of_editor(path)
        for mistake in found.mistakes:
            self._faulty_files.add(found.path)
            self._warn(InputError(mistake.message, found.path))
        return found.settings.under(self.of_editor(path))

    def show_mistakes(self) -> None:
        """Publishes each mistake as a diagnostic, and withdraws those that are mended. Files count as saved."""
        candidates = self._faulty_files | {path for path in self._documents if path.name in FILE_NAMES}
        files = filter(None, (self._files.nearest(path.parent) for path in sorted(candidates)))
        mistakes = [(file.path, one) for file in files if file.path in candidates for one in file.mistakes]
        self._faulty_files = {path for path, _ in mistakes}
        for folder, mistake in self._editor_mistakes:
            if folder is not None:  # the user's own settings have no file that LSP names, and hold in every folder
                is_in_file = f"{SECTION}." in (text := self._text(folder / _EDITOR_FILE)) and mistake.word in text
                mistakes.append((folder / _EDITOR_FILE if is_in_file else folder, mistake))
        current: dict[str, list[types.Diagnostic]] = {}
        for path, mistake in mistakes:
            uri = self._documents[path].uri if path in self._documents else uri_of(path)
            current.setdefault(uri, []).append(_diagnostic(mistake, self._text(path)))
        for uri in sorted(self._published.keys() | current.keys()):
            if current.get(uri) != self._published.get(uri):
                self._publish(types.PublishDiagnosticsParams(uri, current.get(uri, [])))
        self._published = current

    def _text(self, path: Path) -> str:
        return self._documents[path].text if path in self._documents else Workspace().read_text(path) or ""

    def _parse(self, section: object, folder: Path | None) -> Settings:
        settings = Settings()
        for name, value in section.items() if isinstance(section, dict) else ():
            if value is None or name in _CLIENT_KEYS:
                continue
            if name == _INTERPRETER:
                settings = replace(settings, interpreter=Path(value) if isinstance(value, str) and value else None)
                continue
            key = key_of(name)
            one, mistakes = parse({name: value}, folder or Path(Path.home().anchor), all_rules)
            for mistake in mistakes:
                reason = Message(
                    "editor setting {section}.{name}: {reason}", section=SECTION, name=name, reason=mistake.reason
                )
                self._editor_mistakes.append((folder, SettingsMistake(reason, mistake.word)))
                self._warn(InputError(reason))
            # `select` goes beneath, or it would cancel this same layer's `ignore`
            settings = one.under(settings) if key == "select" else settings.under(one)
        return settings


def _diagnostic(mistake: SettingsMistake, text: str) -> types.Diagnostic:
    """On the line that the TOML parser names, or else on the mistake's word in our part of the file."""
    ranges, place = Ranges(text), TOP
    table = re.search(r"^[ \t]*\[[^\]\n]*trainlint", text, re.MULTILINE)
    word = re.compile(rf"^[^#\n]*?(?<![\w-])({re.escape(mistake.word)})(?![\w-])", re.MULTILINE)
    if mistake.line is not None:
        start = ranges.offset_at(types.Position(mistake.line - 1, 0))
        end = ranges.offset_at(types.Position(mistake.line - 1, len(text)))
        place = types.Range(ranges.position(start), ranges.position(end))
    elif mistake.word and (found := word.search(text, table.start() if table else 0) or word.search(text)):
        place = types.Range(*map(ranges.position, found.span(1)))
    return types.Diagnostic(
        place, printable(in_words(mistake.message)), types.DiagnosticSeverity.Warning, source="trainlint"
    )


def has_extra(client: types.ClientCapabilities, name: str) -> bool:
    """Whether the client has one of our experimental capabilities."""
    return isinstance(client.experimental, dict) and bool(client.experimental.get(name))
