/** The parser removes the first `--`, unless an option of the program's comes before it. */
export function withoutSeparator(args: string[]): string[] {
  const separators = (words: string[]): number => words.filter((word) => word === "--").length;
  const isLeftIn = args.includes("--") && separators(args) === separators(process.argv);
  return isLeftIn ? args.toSpliced(args.indexOf("--"), 1) : args;
}

/** Takes Node's spelling, `--inspect=9230`. If the option had an optional value, it would swallow the program's name. */
export function withInspectPortApart(words: string[]): string[] {
  if (words[0] !== "run") return words;
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  return words.flatMap((word, index) => {
    const [, flag, port] = (index < end && /^(--inspect(?:-brk)?)=(.*)/.exec(word)) || [];
    return flag ? [flag, `--inspect-port=${port}`] : [word];
  });
}
