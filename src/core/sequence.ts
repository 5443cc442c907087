/** `length` numbers, from `first` up. */
export function sequence(length: number, first = 0, step = 1): number[] {
  return Array.from({ length }, (_, index) => first + index * step);
}
