import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { newProject, succeed, writeFiles } from "../cli/commands.ts";

type Files = Record<string, string>;

/** The files of a made-up package in `folder`. */
export function packageAt(folder: string, files: Files, manifest: object = {}): Files {
  const name = folder.split("/").at(-1);
  const all = { "package.json": JSON.stringify({ name, version: "1.0.0", ...manifest }), ...files };
  return Object.fromEntries(Object.entries(all).map(([path, text]) => [`${folder}/${path}`, text]));
}

/** A CommonJS package whose `word()` reads a file beside its code. */
export function wordsAt(folder: string, word = "hello", manifest: object = {}): Files {
  const code = `exports.word = () => require("fs").readFileSync(__dirname + "/data/word.txt", "utf8");`;
  return packageAt(folder, { "index.js": code, "data/word.txt": word }, manifest);
}

/** `links` gives the target of each symbolic link. Programs run on the backend under test. */
export function projectWith(files: Files, links: Files = {}, env: Files = {}) {
  const project = newProject(files, env);
  for (const [link, target] of Object.entries(links)) {
    const path = join(project.cwd, link);
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(relative(dirname(path), join(project.cwd, target)) || ".", path);
  }
  /** Runs a program that has a context `sc`, and parses what it prints. `onWorker(f)` gives what `f` gives in a task. */
  async function run(imports: string, body: string, file = "main.mjs") {
    const hibana = file.endsWith(".cjs")
      ? `const { createContext } = require("hibana");`
      : `import { createContext } from "hibana";`;
    writeFiles(project.cwd, {
      [file]: `${hibana}\n${imports}
        createContext({ parallelism: 1, progress: false }).then(async (sc) => {
          const onWorker = (f, context = sc) => context.parallelize([0], 1).map(f).first();
          const result = await (async () => { ${body} })().finally(() => sc.stop());
          console.log(JSON.stringify(result));
        });`,
    });
    return JSON.parse(await succeed([process.execPath, file], project));
  }
  return { ...project, run };
}
