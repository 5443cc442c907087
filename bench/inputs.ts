// Seeded inputs for the benchmark programs. Each data set is a folder of eight text files.
import { closeSync, existsSync, mkdirSync, openSync, renameSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { seededRandom } from "../src/core/random.ts";

export const BENCH_FOLDER = join(tmpdir(), "hibana-benchmarks");

const FILES = 8;
const LINES_PER_WRITE = 2000;
const VOCABULARY = 200_000;
const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];
const KEY_CHARACTERS = [...LETTERS, ...LETTERS.map((letter) => letter.toUpperCase()), ..."0123456789"];
const OTHER_SCRIPTS = ["åøæéüñ", "αβγδεζηθ", "火花分散計算", "🔥✨💡"].map((script) => [...script]);

class Dice {
  readonly next: () => number;

  constructor(seed: number) {
    this.next = seededRandom(seed);
  }

  below(limit: number): number {
    return Math.floor(this.next() * limit);
  }

  text(alphabet: readonly string[], length: number): string {
    return Array.from({ length }, () => alphabet[this.below(alphabet.length)]).join("");
  }
}

interface DataSet {
  /** At scale 1. */
  readonly lines: number;
  lineMaker(dice: Dice, scale: number): (row: number) => string;
}

const DATA_SETS = {
  /** Words by Zipf's law, one in fifty outside ASCII. */
  prose: {
    lines: 2_300_000,
    lineMaker(dice) {
      const distinct = new Set<string>();
      while (distinct.size < VOCABULARY) {
        const rank = distinct.size + 1;
        const alphabet = rank % 50 === 0 ? OTHER_SCRIPTS[dice.below(OTHER_SCRIPTS.length)] : LETTERS;
        distinct.add(dice.text(alphabet, String(rank).length + 1 + dice.below(5)));
      }
      const words = [...distinct];
      const word = (): string => words[Math.floor((VOCABULARY + 1) ** dice.next()) - 1];
      return () => Array.from({ length: 8 + dice.below(9) }, word).join(" ");
    },
  },
  /** 100 bytes each, of which the first ten are the key. */
  records: {
    lines: 2_000_000,
    lineMaker(dice) {
      const noise = dice.text(KEY_CHARACTERS, 1 << 20);
      return () => {
        const start = dice.below(noise.length - 89);
        return dice.text(KEY_CHARACTERS, 10) + noise.slice(start, start + 89);
      };
    },
  },
  customers: {
    lines: 400_000,
    lineMaker: (dice) => (row) => `${row},${dice.text(LETTERS, 12)},region-${10 + dice.below(25)}`,
  },
  /** One in twenty has no customer. */
  orders: {
    lines: 4_000_000,
    lineMaker: (dice, scale) => (row) =>
      `${row},${dice.below(420_000 * scale)},${dice.below(100_000)},2026-${10 + dice.below(3)}-${10 + dice.below(19)}`,
  },
  scores: {
    lines: 4_000_000,
    lineMaker: (dice, scale) => () =>
      `user${(dice.below(1_000_000 * scale) * 7919).toString(36)},${dice.below(1_000_000)}`,
  },
  /** Low-numbered pages get most of the links. */
  links: {
    lines: 2_000_000,
    lineMaker: (dice, scale) => () => `${dice.below(50_000 * scale)},${Math.floor(50_000 * scale * dice.next() ** 2)}`,
  },
  /** A label, and ten features that lean its way. */
  points: {
    lines: 2_000_000,
    lineMaker: (dice) => () => {
      const label = dice.below(2) * 2 - 1;
      const feature = (_: unknown, index: number): string => (4 * dice.next() - 2 + (label * index) / 20).toFixed(4);
      return [label, ...Array.from({ length: 10 }, feature)].join(",");
    },
  },
} satisfies Record<string, DataSet>;

export type DataSetName = keyof typeof DATA_SETS;

/** Writes the data sets that are not there yet, and gives the folder that holds them. */
export function ensureInputs(names: readonly DataSetName[], scale: number): string {
  const root = join(BENCH_FOLDER, `scale-${scale}`);
  for (const name of names.filter((each) => !existsSync(join(root, each)))) {
    const unfinished = join(root, `${name}.unfinished`);
    rmSync(unfinished, { recursive: true, force: true });
    mkdirSync(unfinished, { recursive: true });
    const { lines, lineMaker }: DataSet = DATA_SETS[name];
    const lineOf = lineMaker(new Dice(Object.keys(DATA_SETS).indexOf(name)), scale);
    const linesPerFile = Math.ceil((lines * scale) / FILES);
    for (let file = 0; file < FILES; file++) {
      writeLines(join(unfinished, `${file}.txt`), linesPerFile, (line) => lineOf(file * linesPerFile + line));
    }
    renameSync(unfinished, join(root, name));
  }
  return root;
}

function writeLines(path: string, count: number, lineOf: (line: number) => string): void {
  const file = openSync(path, "w");
  for (let first = 0; first < count; first += LINES_PER_WRITE) {
    const length = Math.min(LINES_PER_WRITE, count - first);
    writeSync(file, Array.from({ length }, (_, offset) => `${lineOf(first + offset)}\n`).join(""));
  }
  closeSync(file);
}
