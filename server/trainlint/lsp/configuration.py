"""A document's settings: its project's file, with the editor's laid over it."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from trainlint.errors import InputError
from trainlint.link.catalog import all_rules
from trainlint.settings import Settings, SettingsFiles, parse
from trainlint.workspace.files import Workspace

SECTION = "trainlint"

_CLIENT_KEYS = ("python", "terminal", "trace")


class Configuration:
    """A broken setting is reported and left out: an editor that fell silent would look like a clean bill."""

    def __init__(self, complain: Callable[[InputError], None]) -> None:
        self._complain = complain
        self._editor: dict[Path | None, Settings] = {}
        self._files = SettingsFiles(Workspace(), all_rules)

    def snapshot(self, complain: Callable[[InputError], None]) -> "Configuration":
        """A copy for another thread."""
        copy = Configuration(complain)
        copy._editor = self._editor
        return copy

    def reload_files(self) -> None:
        self._files = SettingsFiles(Workspace(), all_rules)

    def set_editor(self, sections: Mapping[Path | None, object]) -> None:
        """The editor's settings for each workspace folder, and under None those for files outside them."""
        self._editor = {folder: self._parse(section, folder) for folder, section in sections.items()}

    def for_file(self, path: Path) -> Settings:
        found = self._files.for_folder(path.parent)
        if isinstance(found, InputError):
            self._complain(found)
            found = Settings()
        folder = next((parent for parent in path.parents if parent in self._editor), None)
        return found.under(self._editor.get(folder, Settings()))

    def _parse(self, section: object, folder: Path | None) -> Settings:
        settings = Settings()
        for name, value in section.items() if isinstance(section, dict) else ():
            if value is None or name in _CLIENT_KEYS:
                continue
            key = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name).lower()
            try:
                one = parse({key: value}, folder or Path(Path.home().anchor), all_rules)
            except InputError as error:
                self._complain(InputError(f"editor setting {SECTION}.{name}: {error.reason.removeprefix(f'{key}: ')}"))
            else:  # `select` goes beneath, or it would cancel this same layer's `ignore`
                settings = one.under(settings) if key == "select" else settings.under(one)
        return settings
