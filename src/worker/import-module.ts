/** Code that V8 takes from a cache cannot use `import()`, so the launcher lends its own. */
declare const importThroughLauncher: ((url: string) => Promise<unknown>) | undefined;

export function importModule(url: string): Promise<unknown> {
  return typeof importThroughLauncher === "undefined" ? import(url) : importThroughLauncher(url);
}
