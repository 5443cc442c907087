import { inspect } from "node:util";
import type { Batches } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import { describeType } from "../../core/value-kind.ts";
import type { SaveTarget, WrittenFile } from "../../plan/save.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import { joinUrl } from "../../storage/urls.ts";
import { faultOfFileName } from "../folder-names.ts";
import type { WriteContext } from "./write-part.ts";

/** Writes each `[name, bytes]` pair as a file, out of sight. The driver sweeps up after an attempt that fails. */
export async function writeNamedFiles(
  { folder, isRelayed }: Pick<SaveTarget, "folder" | "isRelayed">,
  attemptId: string,
  input: Batches,
  { store, signal }: WriteContext,
): Promise<WrittenFile[]> {
  const written: WrittenFile[] = [];
  let relayed = 0;
  for await (const batch of input) {
    await inParallel(batch.map(asNamedFile), async ([path, bytes]) => {
      signal.throwIfAborted();
      if (isRelayed) {
        const relayUrl = joinUrl(folder, attemptId, String(relayed++));
        await store.write(relayUrl, bytes);
        written.push({ path, relayUrl });
      } else {
        const writer = store.openWriter(joinUrl(folder, path));
        await writer.write(bytes);
        written.push({ path, staged: await writer.stage() });
      }
    });
  }
  return written;
}

function asNamedFile(record: unknown): [path: string, bytes: Uint8Array] {
  if (!Array.isArray(record) || record.length !== 2 || typeof record[0] !== "string") {
    throw new HibanaError(
      "BAD_VALUE",
      "saveAsBinaryFiles needs [name, bytes] pairs whose names are strings. Make them with map.",
    );
  }
  const [name, bytes] = record;
  const refuse = (fault: string): HibanaError =>
    new HibanaError("BAD_VALUE", `Cannot save a file named ${inspect(name, { maxStringLength: 300 })}: ${fault}`);
  const fault = faultOfFileName(name);
  if (fault) throw refuse(fault);
  if (bytes instanceof Uint8Array) return [name, bytes];
  throw refuse(`its content is ${describeType(bytes)}. Make it a Buffer or a Uint8Array, as with Buffer.from(text).`);
}
