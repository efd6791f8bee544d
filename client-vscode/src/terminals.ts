// Diagnoses a run that fails in the terminal, through VS Code's shell integration.
import * as vscode from "vscode";
import type { Checks } from "./checks";
import type { Reports } from "./reports";
import { hasFailed, isRun, Tail } from "./runs";

export function watchTerminals(checks: Checks, reports: Reports): vscode.Disposable {
  const outputs = new WeakMap<vscode.TerminalShellExecution, Promise<string>>();
  return vscode.Disposable.from(
    vscode.window.onDidStartTerminalShellExecution(({ execution }) => {
      // Unless the shell itself has told it, the command line is read off the screen, and may be right only at the end.
      const { value, confidence } = execution.commandLine;
      if (enabled() && (isRun(value) || confidence !== vscode.TerminalShellExecutionCommandLineConfidence.High)) {
        outputs.set(execution, read(execution));
      }
    }),
    vscode.window.onDidEndTerminalShellExecution(async ({ execution, exitCode }) => {
      const output = await outputs.get(execution);
      outputs.delete(execution);
      const { value } = execution.commandLine;
      if (output !== undefined && enabled() && isRun(value) && hasFailed(value, exitCode, output)) {
        const diagnosis = await checks.ofOutput(output, folderOf(execution));
        if (diagnosis?.cause) {
          await reports.announce(diagnosis);
        }
      }
    }),
  );
}

function enabled(): boolean {
  return vscode.workspace.getConfiguration("trainlint").get("terminal.enabled", true);
}

async function read(execution: vscode.TerminalShellExecution): Promise<string> {
  const tail = new Tail();
  for await (const data of execution.read()) {
    tail.add(data);
  }
  return tail.text();
}

/** Where the run's source is looked for: the workspace folder that it ran in, or else its own folder. */
function folderOf({ cwd }: vscode.TerminalShellExecution): vscode.Uri | undefined {
  const here = cwd && vscode.Uri.file(cwd.fsPath);
  return here && (vscode.workspace.getWorkspaceFolder(here)?.uri ?? here);
}
