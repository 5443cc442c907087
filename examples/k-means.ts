// Finds the three centres around which a cloud of points was generated.
import { createContext } from "hibana";

type Point = [x: number, y: number];

const POINTS = 30_000;
const TRUE_CENTRES: Point[] = [
  [-4, 0],
  [0, 5],
  [4, 1],
];
const SETTLED_DISTANCE = 0.001;

/** A number from -1 to 1 that follows from its seed alone. */
function noise(seed: number): number {
  return (Math.sin(seed + 1) * 10_000) % 1;
}

function pointAt(index: number): Point {
  const [x, y] = TRUE_CENTRES[index % TRUE_CENTRES.length];
  return [x + 2 * noise(2 * index), y + 2 * noise(2 * index + 1)];
}

function distance(a: Point, b: Point): number {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}

function nearest(centres: Point[], point: Point): number {
  const distances = centres.map((centre) => distance(centre, point));
  return distances.indexOf(Math.min(...distances));
}

const sc = await createContext();
try {
  // Every iteration reads the points, so they are cached.
  const points = sc.range(0, POINTS, 1, 4).map(pointAt).cache();

  let centres: Point[] = [
    [-1, 0],
    [0, 1],
    [1, 0],
  ];
  for (let moved = Number.POSITIVE_INFINITY; moved > SETTLED_DISTANCE; ) {
    const means = await points
      .map((point) => [nearest(centres, point), { x: point[0], y: point[1], count: 1 }])
      .reduceByKey((a, b) => ({ x: a.x + b.x, y: a.y + b.y, count: a.count + b.count }), 1)
      .mapValues(({ x, y, count }): Point => [x / count, y / count])
      .collectAsMap();
    const next = centres.map((centre, index) => means.get(index) ?? centre);
    moved = Math.max(...next.map((centre, index) => distance(centre, centres[index])));
    centres = next;
  }

  for (const [x, y] of centres) console.log(`centre: ${x.toFixed(2)} ${y.toFixed(2)}`);
} finally {
  await sc.stop();
}
