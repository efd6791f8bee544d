// VS Code hides the text of a large file from extensions, but not its tab. The server follows such a log on disk.
import { stat } from "node:fs/promises";
import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import type { Checks } from "./checks";
import type { Reports } from "./reports";

const HIDDEN_ABOVE_BYTES = 50 * 1024 * 1024;
// No watcher sees what another node writes to a shared file system.
const POLL_MS = 2_000;
const LOG_NAME = /(\.(log|out|err|stdout|stderr)(\.\d[^/]*)?|\/(worker|server|heter)log\.\d[^/]*|\.[oe]\d{4}[^/]*)$/;

export function watchLargeLogs(checks: Checks, reports: Reports): vscode.Disposable {
  const followed = new Set<string>();
  let disposed = false;

  async function follow(uri: vscode.Uri): Promise<void> {
    let seen: string | undefined;
    let told: string | null | undefined;
    while (!disposed && hasTab(uri)) {
      const file = await stat(uri.fsPath).catch(() => undefined);
      const state = file && `${String(file.size)} ${String(file.mtimeMs)}`;
      if (file !== undefined && file.size > HIDDEN_ABOVE_BYTES && state !== seen && !isVisibleToUs(uri)) {
        const isFirst = seen === undefined;
        const diagnosis = await checks.ofGrowingLog(uri, isFirst);
        if (diagnosis === undefined && isFirst) {
          return; // it was cancelled
        }
        if (diagnosis !== undefined && (isFirst || (diagnosis.cause !== null && diagnosis.cause !== told))) {
          void reports.announce(diagnosis);
        }
        [seen, told] = [state, diagnosis?.cause];
      }
      await delay(POLL_MS);
    }
  }

  async function look(tab: vscode.Tab | undefined): Promise<void> {
    const uri = tab && uriOf(tab);
    if (uri?.scheme === "file" && LOG_NAME.test(uri.path) && !followed.has(uri.path)) {
      followed.add(uri.path);
      await follow(uri).finally(() => followed.delete(uri.path));
    }
  }

  for (const { activeTab } of vscode.window.tabGroups.all) {
    void look(activeTab);
  }
  return vscode.Disposable.from(
    // A preview tab that is given another file, and a restored one that comes to the front, count as changed.
    vscode.window.tabGroups.onDidChangeTabs(({ opened, changed }) =>
      Promise.all([...opened, ...changed.filter((tab) => tab.isActive)].map(look)),
    ),
    { dispose: () => (disposed = true) },
  );
}

function uriOf({ input }: vscode.Tab): vscode.Uri | undefined {
  return input instanceof vscode.TabInputText ? input.uri : undefined;
}

function hasTab(uri: vscode.Uri): boolean {
  return vscode.window.tabGroups.all.some(({ tabs }) => tabs.some((tab) => uriOf(tab)?.toString() === uri.toString()));
}

/** A log that was opened while it was small stays an ordinary document. */
function isVisibleToUs(uri: vscode.Uri): boolean {
  return vscode.workspace.textDocuments.some((document) => document.uri.toString() === uri.toString());
}
