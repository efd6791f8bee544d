// VS Code hides the text of a large file from extensions, but not its tab. The server reads such a log from disk.
import { stat } from "node:fs/promises";
import * as vscode from "vscode";
import type { Checks } from "./checks";
import type { Reports } from "./reports";

const HIDDEN_ABOVE_BYTES = 50 * 1024 * 1024;
const LOG_NAME = /(\.(log|out|err|stdout|stderr)(\.\d[^/]*)?|\/(worker|server|heter)log\.\d[^/]*|\.[oe]\d{4}[^/]*)$/;

export function watchLargeLogs(checks: Checks, reports: Reports): vscode.Disposable {
  async function look({ input }: vscode.Tab): Promise<void> {
    if (!(input instanceof vscode.TabInputText) || input.uri.scheme !== "file" || !LOG_NAME.test(input.uri.path)) {
      return;
    }
    const file = await stat(input.uri.fsPath).catch(() => undefined);
    if (file !== undefined && file.size > HIDDEN_ABOVE_BYTES) {
      const diagnosis = await checks.ofPaths([input.uri]);
      if (diagnosis !== undefined) {
        await reports.announce(diagnosis);
      }
    }
  }

  for (const { activeTab } of vscode.window.tabGroups.all) {
    if (activeTab !== undefined) {
      void look(activeTab);
    }
  }
  return vscode.window.tabGroups.onDidChangeTabs(({ opened }) => Promise.all(opened.map(look)));
}
