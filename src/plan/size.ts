/** How much data there is, going by the sources and the measured shuffles behind it. */
export interface Volume {
  readonly estimatedBytes: number;
  /** Since the last measurement, something may have made the data many times larger than the estimate, or smaller. */
  readonly mayBeLarger?: boolean;
  readonly mayBeSmaller?: boolean;
}

export interface Size extends Volume {
  readonly partitions: number;
  /** The count is a guess, which only a plan made for `explain` has. */
  readonly isGuess?: boolean;
}
