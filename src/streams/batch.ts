import { AsyncLocalStorage } from "node:async_hooks";
import type { InputFile } from "../formats/read/list-inputs.ts";
import type { StateMethods } from "./state/stream-state.ts";

/** Some new files of a stream, and its state. All that the stream's function does with them commits together. */
export interface Batch extends StateMethods {
  /** It counts from 0 over the stream's life. A batch that did not commit runs again with the same id and files. */
  readonly id: number;
  /** A source that is given any of these paths reads the version that was listed, and takes no name as a glob. */
  readonly files: string[];
}

export type BatchFunction = (batch: Batch) => unknown;

const listedFiles = new AsyncLocalStorage<ReadonlyMap<string, InputFile>>();

/** While a stream's function runs, these are its batch's files, by path. */
export function currentBatchFiles(): ReadonlyMap<string, InputFile> | undefined {
  return listedFiles.getStore();
}

export function callWithBatch(
  body: BatchFunction,
  id: number,
  files: readonly InputFile[],
  methods: StateMethods,
): unknown {
  const batch = { ...methods, id, files: files.map(({ path }) => path) };
  return listedFiles.run(new Map(files.map((file) => [file.path, file])), body, batch);
}
