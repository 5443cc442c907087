/** The parser removes the first `--`, unless an option of the program's comes before it. */
export function withoutSeparator(args: string[]): string[] {
  const separators = (words: string[]): number => words.filter((word) => word === "--").length;
  const isLeftIn = args.includes("--") && separators(args) === separators(process.argv);
  return isLeftIn ? args.toSpliced(args.indexOf("--"), 1) : args;
}
