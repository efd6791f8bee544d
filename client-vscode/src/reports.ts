// Shows a diagnosis: as a notice, or as a read-only page of plain text that lives in memory.
import * as vscode from "vscode";
import type { Diagnosis } from "./checks";
import { inert } from "./notices";

const SCHEME = "trainlint";
const MAX_PAGES = 20;

export class Reports {
  latest: Diagnosis | undefined;
  private readonly pages = new Map<string, Diagnosis>();
  private opened = 0;
  private readonly provider = vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: (uri) => this.behind(uri)?.text ?? "This diagnosis is no longer kept.\n",
  });

  behind(uri: vscode.Uri): Diagnosis | undefined {
    return uri.scheme === SCHEME ? this.pages.get(uri.path) : undefined;
  }

  /** One notice, with the cause where there is one. */
  async announce(diagnosis: Diagnosis): Promise<void> {
    this.latest = diagnosis;
    const { cause, findings, source, summary } = diagnosis;
    const buttons = new Map<string, () => Thenable<unknown>>();
    if (source !== null) {
      const uri = vscode.Uri.parse(source.uri);
      const selection = new vscode.Range(source.line, 0, source.line, 0);
      buttons.set("Go to source", () => vscode.commands.executeCommand("vscode.open", uri, { selection }));
    }
    buttons.set("Details", () => this.open(diagnosis));
    if (findings > 0) {
      buttons.set("Copy diagnosis", () => this.copy(diagnosis));
    }
    const choice = await vscode.window.showInformationMessage(inert(cause ?? summary), ...buttons.keys());
    await buttons.get(choice ?? "")?.();
  }

  async open(diagnosis: Diagnosis): Promise<void> {
    this.latest = diagnosis;
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/Diagnosis ${String(++this.opened)}.trainlint` });
    this.pages.set(uri.path, diagnosis);
    for (const old of [...this.pages.keys()].slice(0, -MAX_PAGES)) {
      this.pages.delete(old);
    }
    await vscode.window.showTextDocument(uri);
  }

  async copy(diagnosis: Diagnosis): Promise<void> {
    await vscode.env.clipboard.writeText(diagnosis.markdown);
    vscode.window.setStatusBarMessage("Copied the diagnosis, with home paths and tokens masked", 10_000);
  }

  dispose(): void {
    this.provider.dispose();
  }
}
