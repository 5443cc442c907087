import type { FolderSchema, SaveTarget, WrittenFile } from "../../plan/save.ts";

/** Makes the files that a job's tasks write visible all together, or not at all. A committer serves one save. */
export interface Committer {
  /** Checks and reserves the destination before any task runs, and says where tasks write. */
  begin(): Promise<SaveTarget>;
  /** The columns of the files that will stay beside these. With no files, of those that stay whatever is written. */
  schemaBeside(files?: readonly WrittenFile[]): Promise<FolderSchema | undefined>;
  /** Takes files that are likely to be committed, as their tasks end, so that `commit` has less to wait for. */
  prepare(files: readonly WrittenFile[]): void;
  /** Makes the winning attempts' files visible, and discards those of other attempts. `schema` has their columns. */
  commit(files: readonly WrittenFile[], schema?: FolderSchema): Promise<void>;
  /** Leaves the destination as it was, unless the commit has already taken effect. It may be repeated, and never throws. */
  abort(): Promise<void>;
}
