import * as vscode from "vscode";
import { withdrawFixes } from "./fixes";
import { Server } from "./server";

let server: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("trainlint", { log: true });
  server = new Server(context.asAbsolutePath("dist/server/launch.py"), output);
  context.subscriptions.push(
    output,
    { dispose: withdrawFixes },
    vscode.commands.registerCommand("trainlint.restart", () => server?.restart()),
    vscode.commands.registerCommand("trainlint.showOutput", () => {
      output.show();
    }),
    vscode.workspace.onDidChangeConfiguration((event) =>
      event.affectsConfiguration("trainlint.python") ? server?.restart() : undefined,
    ),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server?.restart()),
  );
  await server.restart();
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}
