// Keeps a quick fix from being applied to a text other than the one it was made for.
// VS Code applies a code action's edit whatever has happened since, so each becomes a command that looks first.
import { createHash } from "node:crypto";
import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";

const MAX_OFFERS = 200;
const offers: vscode.Disposable[] = [];
let offered = 0;

/** For each file that a fix edits, the digest of the text that the server saw. */
type Digests = Record<string, string>;

export const guardFixes: Middleware = {
  async provideCodeActions(document, range, context, token, next) {
    const actions = await next(document, range, context, token);
    for (const action of actions ?? []) {
      if (action instanceof vscode.CodeAction && action.edit !== undefined) {
        const { digests } = (action as vscode.CodeAction & { data: { digests: Digests } }).data;
        action.command = { title: action.title, command: offer(action.edit, digests) };
        action.edit = undefined;
      }
    }
    return actions;
  },
};

/** A command of its own for each fix: VS Code frees a command's arguments on a refresh, even under an open menu. */
function offer(edit: vscode.WorkspaceEdit, digests: Digests): string {
  const command = `trainlint.applyFix.${String(++offered)}`;
  offers.push(vscode.commands.registerCommand(command, () => applyFix(edit, digests)));
  if (offers.length > MAX_OFFERS) {
    offers.shift()?.dispose();
  }
  return command;
}

export function withdrawFixes(): void {
  vscode.Disposable.from(...offers.splice(0)).dispose();
}

async function applyFix(edit: vscode.WorkspaceEdit, digests: Digests): Promise<void> {
  const files = await Promise.all(
    Object.entries(digests).map(async ([uri, expected]) => ({
      document: await vscode.workspace.openTextDocument(vscode.Uri.parse(uri)),
      expected,
    })),
  );
  const unchanged = files.every(({ document, expected }) => digest(document.getText()) === expected);
  if (!unchanged || !(await vscode.workspace.applyEdit(edit))) {
    void vscode.window.showWarningMessage(
      "trainlint did not apply the fix: a file has changed since it was offered, is read-only, or is open in the wrong encoding.",
    );
    return;
  }
  // The server reads settings from disk. Such a file had no unsaved changes, or its digest would have differed.
  for (const [uri] of edit.entries().filter(([{ path }]) => /\/(trainlint|pyproject)\.toml$/.test(path))) {
    await (await vscode.workspace.openTextDocument(uri)).save();
  }
}

function digest(text: string): string {
  return createHash("sha256").update(text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n")).digest("hex");
}
