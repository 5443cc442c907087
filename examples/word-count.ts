// Prints the commonest words of some text: npm start [-- FILE, FOLDER OR GLOB...]
import { fileURLToPath } from "node:url";
import { createContext } from "hibana";

const given = process.argv.slice(2);
const paths = given.length > 0 ? given : [fileURLToPath(new URL("../docs/*.md", import.meta.url))];
const minLength = 3;

const sc = await createContext();
try {
  const top = await sc
    .textFile(paths)
    .flatMap((line) => line.toLowerCase().match(/\p{L}+/gu) ?? [])
    .filter((word) => word.length >= minLength)
    .map((word) => [word, 1])
    .reduceByKey((a, b) => a + b)
    .takeOrdered(10, ([word, count]) => [-count, word]);
  for (const [word, count] of top) console.log(`${String(count).padStart(8)}  ${word}`);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
} finally {
  await sc.stop();
}
