/** VS Code makes `[text](command:...)` in a notice a link, and ours quote the user's files. */
export function inert(text: string): string {
  return text.replaceAll("](", "] (");
}
