import { seededRandom } from "../../src/core/random.ts";

/** Every choice that a simulation makes. */
export class Dice {
  readonly fraction: () => number;

  constructor(seed: number) {
    this.fraction = seededRandom(seed);
  }

  /** Both ends included. */
  between(least: number, most: number) {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  chance(probability: number) {
    return this.fraction() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)];
  }

  shuffled<T>(items: readonly T[]): T[] {
    const drawn = items.map((item) => ({ item, draw: this.fraction() }));
    return drawn.sort((a, b) => a.draw - b.draw).map(({ item }) => item);
  }
}
