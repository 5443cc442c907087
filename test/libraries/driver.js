// Runs the case files that are named as arguments, and prints a line for each.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { runCase } from "./run-case.js";

for (const file of process.argv.slice(2)) {
  const example = file.endsWith(".cts") ? createRequire(file)(file) : await import(pathToFileURL(file));
  const outcome = await runCase(example).catch((error) => error.message);
  console.log(`outcome ${JSON.stringify({ file, outcome, expected: example.expected })}`);
}
// The clients' sockets would keep the process alive.
process.stdout.write("", () => process.exit());
