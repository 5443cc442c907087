import { badArgument, flag, oneOf, optionsOf, text, wholeNumber } from "../api/arguments.ts";
import { MB } from "../core/units.ts";
import { isInside, resolveUrl } from "../storage/urls.ts";
import { type Duration, durationMs } from "./duration.ts";

const DEFAULT_MAX_FILES = 10_000;
/** This keeps every worker busy for a while, and a batch that fails loses little work. */
const DEFAULT_BYTES_PER_WORKER = 256 * MB;

export type OnChangedFile = "fail" | "ignore" | "reread";

export interface StreamOptions {
  /** A folder or `s3://` URL that holds the stream's progress and state. */
  readonly dir: string;
  /** Folders or globs, as for any source. One that holds nothing yet is not an error. */
  readonly input: string | readonly string[];
  /** The most files in one batch. The default is 10,000. */
  readonly maxFiles?: number;
  /** The most bytes in one batch, unless one file is larger. The default is 256 MB for each worker. */
  readonly maxBytes?: number;
  /** Looks for new files this often, until the context stops or `signal` aborts. Without it, there is one pass. */
  readonly every?: Duration;
  /** What to do when a processed file has been replaced. The default is `"fail"`. */
  readonly onChangedFile?: OnChangedFile;
  /** Closes every open window at the end of the pass. */
  readonly flush?: boolean;
  /** Ends the stream after the batch that is running. `sc.stream` then resolves. */
  readonly signal?: AbortSignal;
}

export interface StreamSettings {
  readonly dir: string;
  readonly input: readonly string[];
  readonly maxFiles: number;
  readonly maxBytes: number;
  readonly everyMs?: number;
  readonly onChangedFile: OnChangedFile;
  readonly flush: boolean;
  readonly signal?: AbortSignal;
}

const OPTION_NAMES = ["dir", "input", "maxFiles", "maxBytes", "every", "onChangedFile", "flush", "signal"] as const;

export function streamSettings(options: StreamOptions, parallelism: number): StreamSettings {
  const {
    maxFiles = DEFAULT_MAX_FILES,
    maxBytes = parallelism * DEFAULT_BYTES_PER_WORKER,
    onChangedFile = "fail",
    flush = false,
    every,
    signal,
  } = optionsOf("stream", options, OPTION_NAMES);
  if (signal !== undefined && !(signal instanceof AbortSignal)) {
    throw badArgument("stream's signal", "an AbortSignal", signal);
  }
  const dir = resolveUrl(text("stream's dir", options.dir));
  return {
    dir,
    input: inputUrls(options.input, dir),
    maxFiles: batchLimit("stream's maxFiles", maxFiles),
    maxBytes: batchLimit("stream's maxBytes", maxBytes),
    everyMs: every === undefined ? undefined : durationMs("stream's every", every, 1),
    onChangedFile: oneOf("stream's onChangedFile", onChangedFile, ["fail", "ignore", "reread"]),
    flush: flag("stream's flush", flush),
    signal,
  };
}

function inputUrls(input: unknown, dir: string): string[] {
  const paths: readonly unknown[] = Array.isArray(input) ? input : [input];
  if (paths.length === 0) throw badArgument("stream's input", "one path or more", input);
  const urls = paths.map((path) => resolveUrl(text("stream's input", path)));
  if (urls.some((url) => isInside(dir, url))) throw badArgument("stream's input", "outside its dir", input);
  return urls;
}

function batchLimit(what: string, limit: number): number {
  return limit === Number.POSITIVE_INFINITY ? limit : wholeNumber(what, limit, 1);
}
