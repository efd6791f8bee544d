// Logs whose tab does not have the present text. The server follows them on disk.
// VS Code hides a large file from extensions, does not load a restored tab, and reloads a file only on a file event.
import { stat } from "node:fs/promises";
import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import type { Checks } from "./checks";
import type { Reports } from "./reports";

const HIDDEN_ABOVE_BYTES = 50 * 1024 * 1024;
// No watcher sees what another node writes to a shared file system.
const POLL_MS = 2_000;
const LOG_NAME = /(\.(log|out|err|stdout|stderr)(\.\d[^/]*)?|\/(worker|server|heter)log\.\d[^/]*|\.[oe]\d{4}[^/]*)$/;

/** Loads the log in view anew. The command has no argument and drops unsaved changes, so there must be none at all. */
export async function reloadLog(uri: vscode.Uri): Promise<void> {
  const { all, activeTabGroup } = vscode.window.tabGroups;
  const isInView = activeTabGroup.activeTab && uriOf(activeTabGroup.activeTab)?.toString() === uri.toString();
  if (isInView && !all.some(({ tabs }) => tabs.some((tab) => tab.isDirty))) {
    await vscode.commands.executeCommand("workbench.action.files.revert");
  }
}

export function watchLogTabs(checks: Checks, reports: Reports): vscode.Disposable {
  const followed = new Set<string>();
  let disposed = false;

  async function follow(uri: vscode.Uri): Promise<void> {
    let initial: string | undefined; // a small log is read here only if it changes while VS Code has not loaded it
    let seen: string | undefined;
    let told: string | null | undefined;
    while (!disposed && hasTab(uri)) {
      const file = await stat(uri.fsPath).catch(() => undefined);
      const state = file && `${String(file.size)} ${String(file.mtimeMs)}`;
      initial = isVisibleToUs(uri) ? state : (initial ?? state);
      const isLarge = file !== undefined && file.size > HIDDEN_ABOVE_BYTES;
      const isDue = state !== undefined && state !== seen && (state !== initial || (isLarge && isFront(uri)));
      if (isDue && hasTab(uri) && !isVisibleToUs(uri)) {
        const isFirst = seen === undefined && isLarge && isFront(uri);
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

  async function look(tab: vscode.Tab): Promise<void> {
    const uri = uriOf(tab);
    if (uri?.scheme === "file" && LOG_NAME.test(uri.path) && !followed.has(uri.path)) {
      followed.add(uri.path);
      await follow(uri).finally(() => followed.delete(uri.path));
    }
  }

  for (const tab of vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs)) {
    void look(tab);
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

function isFront(uri: vscode.Uri): boolean {
  return vscode.window.tabGroups.all.some(({ activeTab }) => activeTab && uriOf(activeTab)?.toString() === uri.toString());
}

/** A log that was opened while it was small stays an ordinary document. */
function isVisibleToUs(uri: vscode.Uri): boolean {
  return vscode.workspace.textDocuments.some((document) => document.uri.toString() === uri.toString());
}
