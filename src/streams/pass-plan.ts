import type { InputFile } from "../formats/read/list-inputs.ts";
import { isInside } from "../storage/urls.ts";
import type { OpenBatch, Position } from "./commit-log.ts";
import { isSameVersion, type NewFiles } from "./new-files.ts";
import type { StreamSettings } from "./stream-options.ts";

const NAMES_IN_A_WARNING = 5;

export interface PlannedBatch extends OpenBatch {
  readonly files: readonly InputFile[];
}

/** The batches of one pass. A batch that began and did not commit comes first, as it was. */
export function planPass(found: NewFiles, { open, batches }: Position, settings: StreamSettings): PlannedBatch[] {
  if (open === undefined) return divide(found.files, settings);
  const name = `Batch ${batches} of the stream in ${settings.dir}`;
  if (open.files.some(({ path }) => found.pendingFolders.some((folder) => isInside(folder, path)))) return [];

  const others = new Map(found.files.map((file) => [file.path, file]));
  const files: InputFile[] = [];
  const notes: string[] = [];
  for (const earlier of open.files) {
    const file = others.get(earlier.path);
    others.delete(earlier.path);
    if (file) files.push(file);
    if (!file) notes.push(`${earlier.path} is no longer in the input`);
    else if (!isSameVersion(file, earlier)) notes.push(`${earlier.path} has changed`);
  }
  if (notes.length > 0) {
    const more = notes.length > NAMES_IN_A_WARNING ? `; and ${notes.length - NAMES_IN_A_WARNING} more` : "";
    const listed = notes.slice(0, NAMES_IN_A_WARNING).join("; ");
    process.emitWarning(`${name} runs again with its files as they are now: ${listed}${more}.`, "HibanaWarning");
  }
  // The batch must close the same windows as before, or its id would stand for other results.
  return [{ ...open, files }, ...divide([...others.values()], settings)];
}

function divide(files: readonly InputFile[], { maxFiles, maxBytes, flush }: StreamSettings): PlannedBatch[] {
  const groups: InputFile[][] = [];
  let groupBytes = 0;
  for (const file of files) {
    const group = groups.at(-1);
    if (group && group.length < maxFiles && groupBytes + file.bytes <= maxBytes) {
      group.push(file);
      groupBytes += file.bytes;
    } else {
      groups.push([file]);
      groupBytes = file.bytes;
    }
  }
  return groups.map((group, index) => {
    const endsPass = index === groups.length - 1;
    return { files: group, endsPass, flushes: endsPass && flush };
  });
}
