/** An object that is fully written but not yet visible. This is plain data, so a worker can hand it to the driver. */
export interface StagedObject {
  readonly url: string;
  readonly bytes: number;
  /** A multipart upload's id, or the temporary file. */
  readonly token: string;
  readonly parts: readonly string[];
}
