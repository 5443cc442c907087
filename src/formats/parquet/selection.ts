import { HibanaError } from "../../core/errors.ts";
import type { FileScan } from "../../plan/file-scan.ts";
import { rulesOut } from "../../plan/row-condition.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { FileBytes } from "../read/file-bytes.ts";
import { damaged, type Footer, readFooter, readFooterPart } from "./footer.ts";
import { leavesOf } from "./nesting.ts";
import { type Projection, projectionOf } from "./projection.ts";
import type { RowGroup } from "./row-groups.ts";
import type { ParquetSplit } from "./splits.ts";
import { knownOfRows } from "./statistics.ts";

/** The columns and row groups that a scan reads of one split. */
export interface Selection {
  readonly footer: Footer;
  readonly projection: Projection;
  readonly groups: readonly RowGroup[];
  readonly skippedGroups: number;
  /** The paths of all the file's leaves. */
  readonly columns: readonly (readonly string[])[];
}

export async function select(scan: FileScan, split: ParquetSplit, file: FileBytes): Promise<Selection> {
  const footer = await (split.footerPart ? readFooterPart(file, split.footerPart) : readFooter(file));
  try {
    const projection = projectionOf(footer, file, scan, split.mergedType);
    const own = footer.rowGroups.filter(({ start, rows }) => start >= split.start && start < split.end && rows > 0);
    const { conditions = [] } = scan;
    const groups = own.filter(
      (group) => conditions.length === 0 || !rulesOut(conditions, knownOfRows(group, footer, projection)),
    );
    const columns = leavesOf(footer.root).map(({ path }) => path);
    return { footer, projection, groups, skippedGroups: own.length - groups.length, columns };
  } catch (error) {
    throw error instanceof HibanaError ? error : damaged(file, "its schema", error);
  }
}

/** Says how much the scan reads, as in "4 of 12 columns, 1 of 33 row groups". Each leaf counts as a column. */
export async function summarize(
  store: ObjectStore,
  scan: FileScan,
  splits: readonly ParquetSplit[],
): Promise<string | undefined> {
  const [allColumns, readColumns] = [new Set<string>(), new Set<string>()];
  let [allGroups, readGroups] = [0, 0];
  await inParallel(
    splits.filter(({ fileBytes }) => fileBytes > 0),
    async (split) => {
      const { projection, groups, skippedGroups, columns } = await select(scan, split, new FileBytes(store, split));
      for (const path of columns) allColumns.add(JSON.stringify(path));
      for (const { column } of projection.leaves) readColumns.add(JSON.stringify(columns[column]));
      allGroups += groups.length + skippedGroups;
      readGroups += groups.length;
    },
  );
  if (allColumns.size === 0) return undefined;
  return `${share(readColumns.size, allColumns.size, "column")}, ${share(readGroups, allGroups, "row group")}`;
}

function share(part: number, whole: number, noun: string): string {
  return `${part} of ${whole} ${noun}${whole === 1 ? "" : "s"}`;
}
