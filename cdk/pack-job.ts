// A construct must be synchronous and packing is not, so `addJob` runs this program and waits for it.
import { createWriteStream, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { type ErrorCode, HibanaError } from "../src/core/errors.ts";
import type { Target } from "../src/packages/package-layout.ts";
import type { ArchiveInfo } from "../src/plan/package-files.ts";
import { packProgram } from "../src/runs/pack.ts";
import { withProgramArchive } from "../src/runs/program-packages.ts";

export interface PackRequest {
  readonly entry: string;
  readonly target: Target;
  /** The program is written here under its name, and its archive as `HASH.gz`. */
  readonly folder: string;
}

export interface PackedJob {
  readonly name: string;
  readonly sha256: string;
  readonly archive?: ArchiveInfo;
}

export type PackAnswer = PackedJob | { readonly code: ErrorCode; readonly message: string };

async function pack({ entry, target, folder }: PackRequest): Promise<PackedJob> {
  const { name, bytes, sha256, packages } = await packProgram(entry);
  writeFileSync(join(folder, name), bytes);
  if (!packages) return { name, sha256 };
  return withProgramArchive(packages, target, async ({ hash, bytes, chunks }) => {
    await pipeline(chunks(), createWriteStream(join(folder, `${hash}.gz`)));
    return { name, sha256, archive: { hash, bytes } };
  });
}

const answer: PackAnswer = await pack(JSON.parse(process.argv[2])).catch((error) => {
  if (error instanceof HibanaError) return { code: error.code, message: error.message };
  throw error;
});
console.log(JSON.stringify(answer));
