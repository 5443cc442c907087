import { hasCode } from "../core/errors.ts";
import { inParallel } from "../storage/in-parallel.ts";
import { documentName, type StreamFolder } from "./stream-folder.ts";

export interface FileVersion {
  readonly path: string;
  readonly bytes: number;
  readonly version: string;
}

export interface ProcessedFile extends FileVersion {
  /** The SHA-256 of a local file. Its version holds a time, and so cannot tell whether the bytes have changed. */
  readonly sha256?: string;
}

/** For each path, the file that was processed, or `null` if the path is to be forgotten. */
export type FileChanges = Map<string, ProcessedFile | null>;

interface Segment {
  readonly name: string;
  readonly changes: FileChanges;
}

interface SegmentDocument {
  readonly processed: readonly ProcessedFile[];
  readonly forgotten: readonly string[];
}

/** A segment is merged into the one before it unless that is over this many times as long. */
const MERGE_RATIO = 2;

/**
 * The set of processed files. It is stored as segments of changes, in which a newer segment overrides an older one.
 * Each is at most half as long as the one before, so there are few, and a commit writes little beyond its own files.
 * A set never changes: `with` gives the next one, which counts once the log names its segments.
 */
export class ProcessedFiles {
  readonly #folder: StreamFolder;
  readonly #segments: readonly Segment[];

  static async read(folder: StreamFolder, names: readonly string[]): Promise<ProcessedFiles> {
    const segments: Segment[] = [];
    await inParallel([...names.entries()], async ([index, name]) => {
      const document = await folder.read<SegmentDocument>("files", name).catch((error) => {
        throw hasCode(error, "NOT_FOUND") ? folder.damaged(`files/${name} is missing`) : error;
      });
      segments[index] = { name, changes: changesOf(document) };
    });
    return new ProcessedFiles(folder, segments);
  }

  private constructor(folder: StreamFolder, segments: readonly Segment[]) {
    this.#folder = folder;
    this.#segments = segments;
  }

  get segmentNames(): string[] {
    return this.#segments.map(({ name }) => name);
  }

  /** Every processed file, by its path. */
  toMap(): Map<string, ProcessedFile> {
    const all = merged(this.#segments.map(({ changes }) => changes));
    return withoutForgotten(all);
  }

  /** Writes one segment, for the log entry with this number. */
  async with(newChanges: FileChanges, entryNumber: number, runId: string): Promise<ProcessedFiles> {
    const kept = [...this.#segments];
    let changes = newChanges;
    while (kept.length > 0 && kept[kept.length - 1].changes.size <= MERGE_RATIO * changes.size) {
      changes = merged([(kept.pop() as Segment).changes, changes]);
    }
    if (kept.length === 0) changes = withoutForgotten(changes);
    const name = documentName(entryNumber, `-${runId}`);
    await this.#folder.create("files", name, documentOf(changes));
    return new ProcessedFiles(this.#folder, [...kept, { name, changes }]);
  }

  /** Runs once the entry with this number names this set. Segments for later entries may be another run's, and stay. */
  async removeUnneeded(entryNumber: number): Promise<void> {
    const needed = new Set(this.segmentNames);
    const documents = await this.#folder.list("files");
    const unneeded = documents.filter(({ name, number }) => number <= entryNumber && !needed.has(name));
    await this.#folder.delete("files", unneeded);
  }
}

function merged(oldestFirst: readonly FileChanges[]): FileChanges {
  const all: FileChanges = new Map();
  for (const changes of oldestFirst) {
    for (const [path, file] of changes) all.set(path, file);
  }
  return all;
}

function withoutForgotten(changes: FileChanges): Map<string, ProcessedFile> {
  return new Map([...changes].filter((change): change is [string, ProcessedFile] => change[1] !== null));
}

function changesOf({ processed, forgotten }: SegmentDocument): FileChanges {
  const changes: FileChanges = new Map(processed.map((file) => [file.path, file]));
  for (const path of forgotten) changes.set(path, null);
  return changes;
}

function documentOf(changes: FileChanges): SegmentDocument {
  return {
    processed: [...changes.values()].filter((file) => file !== null),
    forgotten: [...changes.keys()].filter((path) => changes.get(path) === null),
  };
}
