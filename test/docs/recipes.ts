import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { newProject, ROOT } from "../cli/commands.ts";

const FOLDER = join(ROOT, "docs/recipes");

export const RECIPES = readdirSync(FOLDER).filter((name) => name !== "README.md");

export function blocksOf(page: string, language: string): string[] {
  const fence = new RegExp(`^\`\`\`${language}\\n([\\s\\S]*?)^\`\`\``, "gm");
  return [...readFileSync(join(FOLDER, page), "utf8").matchAll(fence)].map(([, code]) => code);
}

/** A page's programs, each under the name that its first line gives. */
export function programsOf(page: string): Record<string, string> {
  return Object.fromEntries(blocksOf(page, "ts").map((code) => [/^\/\/ (\S+)\n/.exec(code)[1], code]));
}

export function recipeProject(page: string, files = {}, variables = {}) {
  const project = newProject({ ...programsOf(page), ...files }, variables);
  for (const name of ["pg", "vitest", "@types"]) {
    symlinkSync(join(ROOT, "node_modules", name), join(project.cwd, "node_modules", name));
  }
  return project;
}
