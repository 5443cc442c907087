import { save } from "../driver/actions/save.ts";
import type {
  AnySaveOptions,
  CsvSaveOptions,
  JsonSaveOptions,
  ParquetSaveOptions,
  SaveFormat,
  SaveOptions,
} from "../plan/save.ts";
import { text } from "./arguments.ts";
import { callOn } from "./call.ts";
import { RddAggregates } from "./rdd-aggregates.ts";

/**
 * A partitioned collection that is computed on demand and never changes. Defining one is synchronous and runs
 * nothing; an action returns a promise. A context makes the first.
 *
 * Its methods are spread by family over the classes that it extends. This last one adds the saves: each writes
 * `part-00000`, ... and then `_SUCCESS`, and no part shows before all are written.
 */
export class Rdd<out T> extends RddAggregates<T> {
  /**
   * One line for each record.
   * @example await lines.saveAsTextFile("s3://out/lines", { compression: "gzip" });
   */
  async saveAsTextFile(dir: string, options?: SaveOptions): Promise<void> {
    await saveAs(this, "saveAsTextFile", "text", dir, options);
  }

  /**
   * One row for each object or array.
   * @example await rows.saveAsCsvFile("out/rows", { forSpreadsheet: true });
   */
  async saveAsCsvFile(dir: string, options?: CsvSaveOptions): Promise<void> {
    await saveAs(this, "saveAsCsvFile", "csv", dir, options);
  }

  /**
   * JSON Lines.
   * @example await events.saveAsJsonFile("out/events", { overwrite: true });
   */
  async saveAsJsonFile(dir: string, options?: JsonSaveOptions): Promise<void> {
    await saveAs(this, "saveAsJsonFile", "json", dir, options);
  }

  /**
   * Parquet, with one schema for all the parts.
   * @example await sessions.saveAsParquetFile("s3://lake/sessions", { partitionBy: ["day"], overwrite: true });
   */
  async saveAsParquetFile(dir: string, options?: ParquetSaveOptions): Promise<void> {
    await saveAs(this, "saveAsParquetFile", "parquet", dir, options);
  }

  /**
   * Hibana's own format, which holds any record exactly. `objectFile` reads it.
   * @example await model.saveAsObjectFile("out/model");
   */
  async saveAsObjectFile(dir: string, options?: SaveOptions): Promise<void> {
    await saveAs(this, "saveAsObjectFile", "object", dir, options);
  }
}

function saveAs(
  rdd: object,
  action: string,
  format: SaveFormat,
  dir: string,
  options: AnySaveOptions = {},
): Promise<void> {
  const [call, node] = callOn(rdd, action);
  const request = { origin: call.origin, format, dir: text(`${action}'s folder`, dir), options };
  return call.run((job) => job.protect(save(job, node, request)));
}
