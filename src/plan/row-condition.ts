/** The least and greatest values of a column in some rows, as records hold them. */
export interface ColumnBounds {
  /** Every value that is not null or NaN lies between these, in JavaScript's order. They need not occur. */
  readonly min?: number | bigint | string | boolean | Date;
  readonly max?: number | bigint | string | boolean | Date;
  readonly mayBeNull: boolean;
  readonly mayBeNaN: boolean;
  /** Every value is null. */
  readonly isAllNull: boolean;
}

/** What is known of some rows without reading them. */
export interface KnownOfRows {
  /** The values that `name=value` folders give to every one of the rows. */
  readonly folderValues: ReadonlyMap<string, unknown>;
  boundsOf?(path: readonly string[]): ColumnBounds | undefined;
}

/** The test that a filter with no effects makes, as plain data. */
export type RowCondition = { readonly type: "unknown" };

/** Whether it is proven that none of the rows passes all the filters, which are applied in order. */
export function rulesOut(_conditions: readonly RowCondition[], _known: KnownOfRows): boolean {
  return false;
}
