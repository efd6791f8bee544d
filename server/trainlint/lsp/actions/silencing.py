"""The code actions that silence a finding: on its line, in its file, or for the project."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from lsprotocol import types

from trainlint.checking.catalog import all_rules
from trainlint.checking.kinds import Kind
from trainlint.editing import comments, settings_files
from trainlint.findings import Finding
from trainlint.link.launches import is_json
from trainlint.lsp.configuration import IN_HOVER, Configuration, has_extra
from trainlint.lsp.diagnostics.results import DocumentResult, EditSupport, OfferedFix, as_shown, code_action
from trainlint.lsp.documents.document import Document
from trainlint.lsp.documents.positions import BYTE_ORDER_MARK, Ranges, share_a_line
from trainlint.messages import worded
from trainlint.text import LineIndex
from trainlint.wording import printable
from trainlint.workspace.files import Workspace

MAX_RULES = 10  # for each request, whose range may be the whole file


@dataclass(frozen=True, slots=True, kw_only=True)
class ResultWithContext(DocumentResult):
    """A whole result, with the part of it that is on screen and the configuration that it was made under."""

    shown: DocumentResult
    configuration: Configuration

    @classmethod
    def of(cls, result: DocumentResult, shown: DocumentResult, configuration: Configuration) -> "ResultWithContext":
        parts = result.document, result.diagnostics, result.offers, result.findings, result.tensors
        return cls(*parts, shown=shown, configuration=configuration.snapshot(lambda _: None))


def silencing_actions(
    result: ResultWithContext,
    wanted: types.Range,
    documents: Mapping[Path, Document],
    support: EditSupport,
) -> list[types.CodeAction]:
    """The actions for the first finding of each rule on these lines."""
    firsts: dict[str, tuple[Finding, types.Diagnostic]] = {}
    for finding, diagnostic in zip(result.shown.findings, result.shown.diagnostics, strict=True):
        if share_a_line(diagnostic.range, wanted):
            firsts.setdefault(finding.rule, (finding, diagnostic))
    actions = []
    for finding, diagnostic in list(firsts.values())[:MAX_RULES]:
        offers = _comments(result.document, finding, diagnostic) if finding.log is None else ()
        actions += [code_action(one, result.document, documents, support) for one in offers]
        if result.document.uri.startswith("file:") and all_rules()[finding.rule].kind != "log":
            actions += _for_project(result, finding, diagnostic, documents, support)
    return actions


def _comments(document: Document, finding: Finding, diagnostic: types.Diagnostic) -> Iterator[OfferedFix]:
    if is_json(document.path):  # it can hold no comment
        return
    text, line, rule = document.content, finding.span.line, finding.rule
    if document.kind is Kind.LAUNCH:
        here = comments.on_launch_line(document.path, text, line, rule)
    else:
        here = comments.on_script_line(text, line, rule)
    if here is not None:
        yield _offer(diagnostic, worded("Ignore {rule} on this line", rule=rule), document.path, document.text, here)
    yield _offer(
        diagnostic,
        worded("Ignore {rule} in this file", rule=rule),
        document.path,
        document.text,
        comments.in_file(text, rule),
    )


def _for_project(
    result: ResultWithContext,
    finding: Finding,
    diagnostic: types.Diagnostic,
    documents: Mapping[Path, Document],
    support: EditSupport,
) -> Iterator[types.CodeAction]:
    home, configuration, disk = result.document, result.configuration, Workspace()
    is_our_extension = has_extra(configuration.client, IN_HOVER)
    if configuration.of_editor(finding.path).select is not None:
        yield _in_editor_settings(finding.rule, as_shown(diagnostic, home), is_our_extension)
        return
    root = settings_files.project_folder(finding.path, configuration.workspace_folder(finding.path))
    path = settings_files.settings_file(finding.path, root, disk)
    is_new = not os.path.lexists(path)
    text = "" if is_new else documents[path].text if path in documents else disk.read_text(path)
    if text is None or (is_new and not (support.new_files and path not in documents)):
        return
    insertion = settings_files.turned_off(path, text.removeprefix(BYTE_ORDER_MARK), finding.rule)
    if insertion is None:
        return
    rule, file = finding.rule, printable(str(path))
    title = (
        worded("Turn off {rule} for the project", rule=rule)
        if path.is_relative_to(root)
        else worded("Turn off {rule} in {file}", rule=rule, file=file)
    )
    if not is_new and _lines(text) != _lines(disk.read_text(path) or ""):
        title = (
            worded("{title} (saves your changes to {file})", title=title, file=path.name)
            if is_our_extension
            else worded("{title} (then save {file})", title=title, file=path.name)
        )
    offer = _offer(diagnostic, title, path, text, insertion)
    yield code_action(replace(offer, texts={path: None}) if is_new else offer, home, documents, support)


def _in_editor_settings(rule: str, diagnostic: types.Diagnostic, can_open: bool) -> types.CodeAction:
    """The editor's `select` overrides the project's `ignore`, so an edit of the project's file would change nothing."""
    title = worded("Turn off {rule} in the editor's settings, where trainlint.select lists it", rule=rule)
    action = types.CodeAction(title, types.CodeActionKind.QuickFix, [diagnostic], is_preferred=False)
    if can_open:
        action.command = types.Command(title, "workbench.action.openSettings", arguments=["@id:trainlint.select"])
    else:
        action.disabled = types.CodeActionDisabled(worded("Remove {rule} from trainlint.select", rule=rule))
    return action


def _lines(text: str) -> list[str]:
    return text.removeprefix(BYTE_ORDER_MARK).splitlines()


def _offer(
    diagnostic: types.Diagnostic, title: str, path: Path, text: str, insertion: comments.Insertion
) -> OfferedFix:
    span = LineIndex(text.removeprefix(BYTE_ORDER_MARK)).span(insertion.offset, insertion.offset)
    return OfferedFix(
        diagnostic, title, False, {path: [types.TextEdit(Ranges(text).of(span), insertion.text)]}, {path: text}
    )
