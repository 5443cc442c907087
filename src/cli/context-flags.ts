import { resolve } from "node:path";
import { RUN_FOLDER_VARIABLE } from "../report/run-record.ts";

export interface ContextFlags {
  readonly backend?: "local" | "lambda";
  readonly name?: string;
  readonly progress?: "bars" | "lines" | "none";
}

/** Absolute, so that a program that changes its folder still leaves its record where `hibana report` looks. */
export function runFolder(): string {
  return resolve(process.env[RUN_FOLDER_VARIABLE] || ".hibana/runs");
}

/** The flags become the defaults of every context that this process creates. */
export function applyContextFlags({ backend, name, progress }: ContextFlags): void {
  process.env[RUN_FOLDER_VARIABLE] = runFolder();
  if (backend) process.env.HIBANA_BACKEND = backend;
  if (name) process.env.HIBANA_NAME = name;
  if (progress) process.env.HIBANA_PROGRESS = progress;
}
