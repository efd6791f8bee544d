// Opens the walkthrough's examples, as copies that may be edited and fixed.
import * as vscode from "vscode";

const EXAMPLES = { "trainlint.openExampleScript": "train.py", "trainlint.openExampleLog": "train.log" };

export function registerExamples(context: vscode.ExtensionContext): vscode.Disposable {
  const { fs } = vscode.workspace;
  const folder = vscode.Uri.joinPath(vscode.Uri.file(context.globalStorageUri.fsPath), "examples");

  async function open(name: string): Promise<void> {
    // It makes the folder a project of its own, whatever lies above it.
    await fs.writeFile(vscode.Uri.joinPath(folder, "pyproject.toml"), Buffer.from("[tool.trainlint]\n"));
    const present = (await fs.readDirectory(folder)).map(([file]) => file);
    for (const example of Object.values(EXAMPLES).filter((file) => !present.includes(file))) {
      const original = vscode.Uri.joinPath(context.extensionUri, "dist", "examples", example);
      await fs.writeFile(vscode.Uri.joinPath(folder, example), await fs.readFile(original));
    }
    await vscode.commands.executeCommand("workbench.panel.markers.view.focus");
    await vscode.commands.executeCommand("vscode.open", vscode.Uri.joinPath(folder, name), { preview: false });
  }

  return vscode.Disposable.from(
    ...Object.entries(EXAMPLES).map(([command, name]) => vscode.commands.registerCommand(command, () => open(name))),
  );
}
