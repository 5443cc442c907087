/** Nanoseconds of one vCPU for each byte of text, in each phase of a sort of 100-byte lines with 10-byte keys. */
export interface CpuCosts {
  readonly sample: number;
  readonly map: number;
  readonly merge: number;
  readonly reduce: number;
  /** The bytes in a shuffle object for each byte of text. */
  readonly storedShare: number;
}

// `node --import tsx bench/scale-model/measure-cpu.ts` prints these. Each is the median of three runs.
export const CPU_COSTS: CpuCosts = { sample: 1.9, map: 18.7, merge: 15.5, reduce: 15.8, storedShare: 0.75 };
