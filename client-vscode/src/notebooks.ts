// LSP carries a notebook's cells but not their outputs, so those that may tell of a failure are sent beside it.
import * as vscode from "vscode";
import { ExecuteCommandRequest, type LanguageClient, type Middleware, NotebookDocumentSyncRegistrationType } from "vscode-languageclient/node";

const ERROR = "application/vnd.code.notebook.error";
const STREAMS = ["application/vnd.code.notebook.stdout", "application/vnd.code.notebook.stderr"];
const MAX_BYTES = 2_000_000;
const DELAY_MS = 500; // a running cell's output changes all the time
const MAY_START_PROGRAM = /^[ \t]*[!%]/m;

export const CELL_SCHEME = "vscode-notebook-cell";

/** The notebook of a cell's text, and any other text's own URI. */
export function fileOf(document: vscode.TextDocument): vscode.Uri {
  const owns = (notebook: vscode.NotebookDocument): boolean => notebook.getCells().some((cell) => cell.document === document);
  return vscode.workspace.notebookDocuments.find(owns)?.uri ?? document.uri;
}

/** VS Code keeps a notebook open long after its last tab has closed. For the server, it closes with that tab. */
export class NotebookTabs {
  private readonly closed = new WeakSet<vscode.NotebookDocument>();
  private readonly listener = vscode.window.tabGroups.onDidChangeTabs(() => {
    this.update();
  });
  private shown = new Set(shownNotebooks());

  constructor(private readonly client: () => LanguageClient | undefined) {}

  isClosed(notebook: vscode.NotebookDocument): boolean {
    return this.closed.has(notebook);
  }

  dispose(): void {
    this.listener.dispose();
  }

  private update(): void {
    const before = this.shown;
    this.shown = new Set(shownNotebooks());
    for (const notebook of vscode.workspace.notebookDocuments) {
      const uri = notebook.uri.toString();
      const cell = notebook.getCells()[0];
      const sync = cell && this.client()?.getFeature(NotebookDocumentSyncRegistrationType.method)?.getProvider(cell);
      // Either call fails where the server is already in that state.
      if (this.shown.has(uri) && this.closed.delete(notebook)) {
        sync?.sendDidOpenNotebookDocument(notebook).catch(() => undefined);
      } else if (before.has(uri) && !this.shown.has(uri)) {
        sync?.sendDidCloseNotebookDocument(notebook).catch(() => undefined);
        this.closed.add(notebook);
      }
    }
  }
}

function shownNotebooks(): string[] {
  return vscode.window.tabGroups.all
    .flatMap(({ tabs }) => tabs)
    .flatMap(({ input }) =>
      input instanceof vscode.TabInputNotebook ? [input.uri] : input instanceof vscode.TabInputNotebookDiff ? [input.modified] : [],
    )
    .map((uri) => uri.toString());
}

export class NotebookOutputs {
  /** The text that each cell had when its outputs last changed. */
  private readonly ran = new WeakMap<vscode.NotebookCell, string>();
  private readonly due = new Set<vscode.NotebookCell>();
  private timer: NodeJS.Timeout | undefined;
  private readonly listener = vscode.workspace.onDidChangeNotebookDocument(({ cellChanges, contentChanges }) => {
    const changed = cellChanges.filter(({ outputs }) => outputs !== undefined).map(({ cell }) => cell);
    for (const cell of changed) {
      this.ran.delete(cell);
    }
    this.note([...changed, ...contentChanges.flatMap(({ addedCells }) => addedCells)]);
  });

  readonly middleware: Middleware["notebooks"] = {
    didOpen: async (notebook, cells, next) => {
      await next(notebook, cells);
      this.note(notebook.getCells());
    },
  };

  constructor(private readonly client: () => LanguageClient | undefined) {}

  dispose(): void {
    clearTimeout(this.timer);
    this.listener.dispose();
  }

  private note(cells: readonly vscode.NotebookCell[]): void {
    for (const cell of cells.filter(({ kind }) => kind === vscode.NotebookCellKind.Code)) {
      this.ran.set(cell, this.ran.get(cell) ?? cell.document.getText());
      this.due.add(cell);
      this.timer ??= setTimeout(() => void this.send(), DELAY_MS);
    }
  }

  private async send(): Promise<void> {
    const due = [...this.due];
    this.due.clear();
    this.timer = undefined;
    for (const notebook of new Set(due.map((cell) => cell.notebook))) {
      const cells = due
        .filter((cell) => cell.notebook === notebook)
        .map((cell) => {
          const source = this.ran.get(cell) ?? "";
          return { uri: cell.document.uri.toString(), source, outputs: outputsOf(cell, source) };
        });
      const params = { command: "trainlint.setOutputs", arguments: [{ uri: notebook.uri.toString(), cells }] };
      const client = this.client();
      if (client?.isRunning()) {
        // A server that has stopped meanwhile gets them all when it opens the notebook again.
        await client.sendRequest(ExecuteCommandRequest.type, params).catch(() => undefined);
      }
    }
  }
}

/** In the form of nbformat. */
function outputsOf(cell: vscode.NotebookCell, source: string): object[] {
  const items = cell.outputs.flatMap((output) => output.items);
  const streams = MAY_START_PROGRAM.test(source) ? items.filter(({ mime }) => STREAMS.includes(mime)) : [];
  const text = Buffer.concat(streams.map(({ data }) => data.subarray(-MAX_BYTES))).subarray(-MAX_BYTES).toString();
  return [{ output_type: "stream", text }, ...items.filter(({ mime }) => mime === ERROR).flatMap(errorOf)];
}

function errorOf({ data }: vscode.NotebookCellOutputItem): object[] {
  try {
    const { name, message, stack } = JSON.parse(Buffer.from(data).toString()) as Partial<Error>;
    return [{ output_type: "error", ename: name, evalue: message, traceback: stack?.slice(0, MAX_BYTES) }];
  } catch {
    return []; // any extension may write such an item
  }
}
