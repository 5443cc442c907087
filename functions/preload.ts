// Node loads this before a submitted program, in the program's own process.
import { isMainThread } from "node:worker_threads";
import { endWith } from "../src/cli/run/uncaught.ts";
import { keepStatus, STATUS_FILE_VARIABLE } from "../src/runs/program-status.ts";

const statusFile = process.env[STATUS_FILE_VARIABLE];
// The processes that the program forks load this file too, and must leave the status alone.
delete process.env[STATUS_FILE_VARIABLE];

if (statusFile && isMainThread) {
  keepStatus(statusFile);
  process.on("uncaughtException", endWith);
}
