import { WORKER_FILES } from "../../plan/process-messages.ts";

/** A pattern that matches URLs which begin with `text`. */
export function startingWith(text: string): string {
  return `^${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}`;
}

/** Matches the URLs of Node's scripts and of Hibana's. Stepping and pausing pass over them. */
export const ENGINE_SCRIPTS: readonly string[] = [
  "^node:",
  startingWith(new URL(".", import.meta.url).href),
  startingWith(WORKER_FILES.bundle),
  "/node_modules/hibana/dist/",
];

const ENGINE_SCRIPT = new RegExp(ENGINE_SCRIPTS.join("|"));

export function isEngineScript(url: string): boolean {
  return ENGINE_SCRIPT.test(url);
}

export function isUsersScript(url: string): boolean {
  return url !== "" && !isEngineScript(url) && !url.includes("/node_modules/");
}
