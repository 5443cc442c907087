import type { CsvOptions } from "../../plan/csv-options.ts";
import type { PartitionColumns } from "../../plan/file-scan.ts";
import { type CsvDialect, LOOSE_TEXT } from "./csv-dialect.ts";
import { type CsvRecord, isEmptyCell } from "./csv-parser.ts";
import { cellConverter, Misfit } from "./csv-values.ts";
import { quoted } from "./input-errors.ts";
import { rowMaker } from "./row-maker.ts";

/** Gives the record's row, or a `Misfit`. */
export type RowBuilder = (record: CsvRecord) => unknown;

const LOOSE = new Misfit(LOOSE_TEXT);

export function rowBuilder(dialect: CsvDialect, options: CsvOptions, partitionColumns: PartitionColumns): RowBuilder {
  const { columns, width, spelling } = dialect;
  if (!columns) {
    const values = partitionColumns.map(([, value]) => value);
    return ({ cells, hasLooseText }) => (hasLooseText ? LOOSE : cells.concat(values as string[]));
  }

  const types = new Map(Object.entries(options.schema ?? {}));
  const fromFolders = partitionColumns.filter(([name]) => !columns.some((column) => column.name === name));
  const names = [...columns.map(({ name }) => name), ...fromFolders.map(([name]) => name)];
  const makeRow = rowMaker(names);
  const conversions = names.flatMap((name, index) => {
    const type = types.get(name) ?? "string";
    // Folder names are written by programs, whatever the habits of the file inside.
    const spelled = index < columns.length ? spelling : ({ decimal: ".", pointIsUsual: true } as const);
    return type === "string" ? [] : [{ index, convert: cellConverter(type, spelled) }];
  });

  return (record) => {
    if (record.hasLooseText) return LOOSE;
    const count = record.cells.length;
    if (count !== columns.length && !fitted(record.cells, columns.length, width, options)) {
      return raggedRow(count, columns.length, dialect);
    }
    const cells: unknown[] = record.cells;
    for (const [, value] of fromFolders) cells.push(value);
    for (const { index, convert } of conversions) {
      const cell = (cells[index] ?? "") as string;
      const value = convert(cell);
      if (value instanceof Misfit) {
        return new Misfit(`${quoted(cell)} in column ${quoted(names[index])} ${value.problem}`, value.isAmbiguous);
      }
      cells[index] = value;
    }
    return makeRow(cells);
  };
}

/** Gives the cells the right count, if that loses nothing and the file or the options allow it. */
function fitted(cells: string[], count: number, width: number, options: CsvOptions): boolean {
  const fits =
    cells.length < count
      ? options.onShortRow === "pad"
      : cells.length <= width && cells.slice(count).every(isEmptyCell);
  if (!fits) return false;
  while (cells.length < count) cells.push("");
  cells.length = count;
  return true;
}

function raggedRow(count: number, expected: number, { syntax }: CsvDialect): Misfit {
  const remedy =
    count < expected
      ? 'If its last cells are meant to be empty, set onShortRow: "pad".'
      : "A cell that holds the delimiter needs quotes; a title above the header needs skipLines.";
  const cells = count === 1 ? "1 cell" : `${count} cells`;
  return new Misfit(`the row has ${cells}, not ${expected}, with delimiter: ${quoted(syntax.delimiter)}. ${remedy}`);
}
