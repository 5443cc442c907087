// Ranks the pages of a generated web, in which low-numbered pages attract the most links.
import { createContext } from "hibana";

const PAGES = 1000;
const LINKS_PER_PAGE = 5;
const ITERATIONS = 10;
const DAMPING = 0.85;

/** A number from 0 to 1 that follows from its seed alone. */
function noise(seed: number): number {
  return Math.abs(Math.sin(seed + 1) * 10_000) % 1;
}

/** A page links to the next one, and to a few popular ones. */
function linksFrom(page: number): number[] {
  const popular = (link: number): number => Math.floor(PAGES * noise(page * LINKS_PER_PAGE + link) ** 4);
  return Array.from({ length: LINKS_PER_PAGE }, (_, link) => (link === 0 ? (page + 1) % PAGES : popular(link)));
}

const sc = await createContext();
try {
  // Partitioned and cached once. The ranks are partitioned alike, so no join moves any data.
  const links = sc
    .range(0, PAGES)
    .map((page) => [page, linksFrom(page)])
    .partitionBy(4)
    .cache();

  let ranks = links.mapValues(() => 1);
  for (let iteration = 0; iteration < ITERATIONS; iteration++) {
    ranks = links
      .join(ranks)
      .flatMap(([, [targets, rank]]) => targets.map((target): [number, number] => [target, rank / targets.length]))
      .reduceByKey((a, b) => a + b, 4)
      .mapValues((received) => 1 - DAMPING + DAMPING * received);
  }

  for (const [page, rank] of await ranks.top(5, ([, rank]) => rank)) console.log(`page ${page}: ${rank.toFixed(3)}`);
} finally {
  await sc.stop();
}
