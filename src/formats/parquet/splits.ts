import type { FileSplit } from "../../plan/file-scan.ts";
import { cutAt, type FileBytes } from "../read/file-bytes.ts";
import { type FooterPart, readFooter } from "./footer.ts";
import type { StructType } from "./row-type.ts";

export interface ParquetSplit extends FileSplit {
  /** The type of all the source's rows. It is present where this file's own differs. */
  readonly mergedType?: StructType;
  /** It is present where the file is cut. */
  readonly footerPart?: FooterPart;
}

/** Cuts a file at the start of the row group that is nearest to each offset. */
export async function cutAtRowGroups(
  whole: ParquetSplit,
  file: FileBytes,
  offsets: readonly number[],
): Promise<ParquetSplit[]> {
  const footer = await readFooter(file);
  const groups = footer.rowGroups.filter(({ rows }) => rows > 0);
  const isInOrder = groups.every(({ start }, index) => index === 0 || start > groups[index - 1].start);
  if (groups.length < 2 || !isInOrder) return [whole];

  const edges = [0, ...groups.slice(1).map(({ start }) => start), file.size];
  const nearest = new Set([0]);
  let index = 0;
  for (const offset of offsets) {
    while (index + 1 < edges.length && edges[index + 1] - offset < offset - edges[index]) index++;
    if (index < groups.length) nearest.add(index);
  }
  const firsts = [...nearest];
  const cuts = firsts.slice(1).map((first) => edges[first]);
  return cutAt(whole, cuts).map((split, position) => {
    const first = groups[firsts[position]];
    const last = groups[(firsts[position + 1] ?? groups.length) - 1];
    const footerPart = {
      footerStart: footer.start,
      list: footer.list,
      descriptions: { start: first.description.start, end: last.description.end },
      firstIndex: first.index,
      count: last.index - first.index + 1,
    };
    return { ...split, footerPart };
  });
}
