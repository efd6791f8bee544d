// Notebooks for the tests, as Jupyter writes them.

/** A source that starts with `# ` is a Markdown cell's. A cell may be paired with the lines of its traceback. */
export function notebook(...cells: (string | [string, ...string[]])[]): string {
  const written = cells.map((cell) => {
    const [source, ...traceback] = typeof cell === "string" ? [cell] : cell;
    const [ename, evalue] = traceback.at(-1)?.split(": ") ?? [];
    const outputs = ename === undefined ? [] : [{ output_type: "error", ename, evalue, traceback }];
    return source.startsWith("# ")
      ? { cell_type: "markdown", metadata: {}, source }
      : { cell_type: "code", execution_count: null, metadata: {}, outputs, source };
  });
  return JSON.stringify({ cells: written, metadata: { language_info: { name: "python" } }, nbformat: 4, nbformat_minor: 4 });
}

export function sources(text: string): string[] {
  return (JSON.parse(text) as { cells: { source: string | string[] }[] }).cells.map(({ source }) => [source].flat().join(""));
}
