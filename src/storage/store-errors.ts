import { HibanaError } from "../core/errors.ts";

export function inputChanged(url: string): HibanaError {
  return new HibanaError(
    "INPUT_CHANGED",
    `${url} changed while it was being used. Define the RDD again once nothing is writing to it.`,
  );
}

export function stagedObjectLost(url: string): HibanaError {
  return new HibanaError("NOT_FOUND", `The data written for ${url} was removed before it was published. Save again.`);
}
