/** A megabyte is 2²⁰ bytes, as in Lambda's memory settings. */
export const MB: number = 1024 * 1024;
