import type { SaveSpec, WrittenFile } from "../../plan/save.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import { writerOf } from "../formats.ts";
import { PartFiles } from "./part-files.ts";
import type { WriteContext } from "./write-part.ts";

type StartFiles = (partition: number, piece: number) => PartFiles;

/**
 * Runs a save's second pass, in which one task writes the files of several partitions and nothing more is gathered.
 * If `write` fails, none of the files that it started is left behind.
 */
export async function writeFinalFiles(
  spec: SaveSpec,
  attemptId: string,
  context: WriteContext,
  write: (startFiles: StartFiles) => Promise<void>,
): Promise<WrittenFile[]> {
  const newEncoder = await writerOf(spec).loadEncoder(spec, context.classes);
  const ungathered = { ...spec, gathering: undefined };
  const started: PartFiles[] = [];
  try {
    await write((partition, piece) => {
      const files = new PartFiles(ungathered, { partition, piece, attemptId }, context, newEncoder);
      started.push(files);
      return files;
    });
    context.signal.throwIfAborted();
    return started.flatMap(({ written }) => written);
  } catch (error) {
    await inParallel(started, (files) => files.abort());
    throw error;
  }
}
