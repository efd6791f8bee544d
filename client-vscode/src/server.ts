// Starts and stops the language server.
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";
import { guardFixes } from "./fixes";
import { findPython, NoPythonError, PYTHON_FLAGS } from "./python";

const LANGUAGES = ["python", "log", "shellscript"];
const DOCUMENTS = [
  ...["file", "untitled"].flatMap((scheme) => LANGUAGES.map((language) => ({ scheme, language }))),
  // For where another extension has claimed these names for its own language.
  { scheme: "file", pattern: "**/{*.log,*.out,*.err,workerlog.[0-9]*,*.slurm,*.sbatch}" },
  { scheme: "file", pattern: "**/*backend*.{yaml,yml}" },
];

export class Server {
  private client: LanguageClient | undefined;
  private queue: Promise<void> = Promise.resolve();

  constructor(
    private readonly launcher: string,
    private readonly output: vscode.LogOutputChannel,
  ) {}

  restart(): Promise<void> {
    return this.inTurn(async () => {
      await this.stopClient();
      await this.startClient();
    });
  }

  stop(): Promise<void> {
    return this.inTurn(() => this.stopClient());
  }

  /** One start or stop at a time, or two quick changes of a setting would leave two servers. */
  private inTurn(step: () => Promise<void>): Promise<void> {
    this.queue = this.queue.then(step).catch((error: unknown) => {
      this.output.error(String(error));
      if (error instanceof NoPythonError) {
        void this.askForPython(error.message);
      }
    });
    return this.queue;
  }

  private async startClient(): Promise<void> {
    const folders = vscode.workspace.workspaceFolders ?? [];
    const python = await findPython({
      launcher: this.launcher,
      chosen: vscode.workspace.getConfiguration("trainlint").get("python", "").trim(),
      env: process.env,
      home: homedir(),
      untrusted: vscode.workspace.isTrusted ? [] : folders.map((folder) => folder.uri.fsPath),
      report: (line) => {
        this.output.info(`Passed over ${line}`);
      },
    });
    this.output.info(`Running on ${python}`);
    const client: LanguageClient = new LanguageClient(
      "trainlint",
      "trainlint",
      {
        command: python,
        args: [...PYTHON_FLAGS, this.launcher, "server"],
        options: { cwd: path.dirname(this.launcher) },
      },
      {
        documentSelector: DOCUMENTS,
        outputChannel: this.output,
        middleware: {
          ...guardFixes,
          workspace: {
            // The same change may restart the server, and a stopping client shows a failed send as an error.
            didChangeConfiguration: (sections, next) =>
              this.inTurn(async () => {
                if (this.client === client) {
                  await next(sections);
                }
              }),
          },
        },
      },
    );
    this.client = client;
    await client.start();
  }

  private async stopClient(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error: unknown) => {
      this.output.warn(`The server did not stop cleanly: ${String(error)}`);
    });
  }

  private async askForPython(message: string): Promise<void> {
    const choice = await vscode.window.showErrorMessage(message, "Set the path", "Try again", "Details");
    if (choice === "Set the path") {
      await vscode.commands.executeCommand("workbench.action.openSettings", "trainlint.python");
    } else if (choice === "Try again") {
      await this.restart();
    } else if (choice === "Details") {
      this.output.show();
    }
  }
}
