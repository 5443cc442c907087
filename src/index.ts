export type { ClassOptions, Paths, SourceDefinition } from "./api/context.ts";
export { type Context, createContext } from "./api/context.ts";
export type { Rdd } from "./api/rdd.ts";
export type { Accumulator, Broadcast, PerWorker } from "./api/shared-variables.ts";
export type {
  CallError,
  CallOptions,
  FailedRecord,
  Pair,
  PartitionFunctionOptions,
  PartitionInfo,
  Partitions,
  Stats,
} from "./api/types.ts";
export { type ErrorCode, HibanaError } from "./core/errors.ts";
export { HashPartitioner, type Partitioner, RangePartitioner } from "./core/partitioner.ts";
export { PreciseDate } from "./core/precise-date.ts";
export { ValueMap } from "./core/value-map.ts";
export type {
  AttemptReport,
  ContextEvents,
  JobReport,
  OperatorReport,
  SkippedStage,
  SkipReason,
  StageOutline,
  StageReport,
} from "./driver/job-report.ts";
export type { ContextOptions } from "./driver/options.ts";
export type { CsvOptions, CsvRow, CsvSchema } from "./plan/csv-options.ts";
export type { BadRecord, FileOptions, JsonOptions, TextOptions } from "./plan/file-options.ts";
export type { ParquetOptions } from "./plan/parquet-options.ts";
export type { CheckpointState, StorageLevel } from "./plan/persistence.ts";
export type {
  ColumnType,
  CsvSaveOptions,
  JsonSaveOptions,
  ParquetSaveOptions,
  SaveOptions,
  SaveSchema,
} from "./plan/save.ts";
export type { TaskInfo } from "./plan/task.ts";
export type { Batch } from "./streams/batch.ts";
export type { Duration } from "./streams/duration.ts";
export type { ClosedWindow, KeepOptions, WindowOptions, WindowResult } from "./streams/state/stream-state.ts";
export type { StreamOptions } from "./streams/stream-options.ts";
export type { StreamResult } from "./streams/stream-run.ts";
