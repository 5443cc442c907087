import { digestOf } from "../../plan/identity.ts";
import type { Checkpoint } from "../../plan/persistence.ts";
import type { PlanNode } from "../../plan/plan-node.ts";
import { joinUrl } from "../../storage/urls.ts";
import type { InputFiles } from "../preparation/input-files.ts";

const FINGERPRINT_CHARS = 24;

/**
 * Where any run of the same program on the same inputs keeps a named checkpoint. The folder's name is a hash of
 * the code, captured values, environment, input files and version, so a change in any of them is another folder.
 */
export async function reusablePath(
  node: PlanNode,
  { dir, name = "", version }: Checkpoint,
  surroundings: unknown,
  inputFiles: InputFiles,
): Promise<string> {
  const listings = await Promise.all(node.identity.externalInputs.map((input) => inputFiles.list(input)));
  const inputs = listings.map((files) => files.map(({ path, bytes, version }) => [path, bytes, version]));
  const fingerprint = digestOf([node.identity.hash, surroundings, inputs, version]).slice(0, FINGERPRINT_CHARS);
  return joinUrl(dir, folderName(name), fingerprint);
}

/** Whatever the name holds, it stays one folder inside the checkpoint directory. */
function folderName(name: string): string {
  return encodeURIComponent(name).replace(
    /^[._]|[*!'()]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}
