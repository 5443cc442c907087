import { once } from "node:events";
import { connect, createServer } from "node:net";
import { PGlite } from "@electric-sql/pglite";
import { PGLiteSocketServer } from "@electric-sql/pglite-socket";
import { expect, onTestFinished, test } from "vitest";
import { blocksOf, programsOf, recipeProject } from "./recipes.ts";

const ODD_NAME = `O'Brien"); drop table totals; --{a,b}\\`;

async function startPostgres() {
  const db = await PGlite.create();
  const server = new PGLiteSocketServer({ db, host: "127.0.0.1", port: 0, maxConnections: 20 });
  await server.start();
  onTestFinished(() => server.stop().then(() => db.close()));
  return { db, port: Number(server.getServerConn().split(":")[1]) };
}

/** Counts open connections, and loses the answer to the first insert, whose rows are committed by then. */
async function startFlakyNetwork(postgresPort: number) {
  const seen = { open: 0, mostOpen: 0, answersLost: 0 };
  const server = createServer((client) => {
    seen.mostOpen = Math.max(seen.mostOpen, ++seen.open);
    const postgres = connect(postgresPort, "127.0.0.1");
    let hasInserted = false;
    client.pipe(postgres);
    postgres.on("data", (data) => {
      hasInserted ||= data.includes("INSERT 0 ");
      if (!hasInserted || seen.answersLost > 0) return void client.write(data);
      // This message says that the transaction has ended.
      if (!data.includes("Z\0\0\0\x05I")) return;
      seen.answersLost++;
      client.destroy();
    });
    postgres.on("error", () => {}).on("close", () => client.destroy());
    client.on("error", () => {});
    client.on("close", () => {
      seen.open--;
      postgres.destroy();
    });
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return { seen, port: server.address().port };
}

test("totals are right after a lost answer and a second run, through no more connections than allowed", async () => {
  const { db, port } = await startPostgres();
  await db.exec(blocksOf("database.md", "sql")[0]);
  await db.exec(`insert into orders
    select n * 5, 'c' || n % 2500, n % 97, date '2026-03-01' + n % 7 / 6 from generate_series(1, 30000) n`);
  await db.query("insert into orders values (9007199254740993, $1, 5, '2026-03-01')", [ODD_NAME]);
  const network = await startFlakyNetwork(port);
  // More workers than connections, whatever this machine has.
  const program = programsOf("database.md")["totals.ts"].replace("createContext({", "createContext({ parallelism: 4,");
  const DATABASE_URL = `postgres://postgres@127.0.0.1:${network.port}/postgres`;
  const { hibana } = recipeProject("database.md", { "totals.ts": program }, { DATABASE_URL });

  const expected = await db.query(
    "select day, customer, sum(cents) as cents from orders where day = '2026-03-01' group by 1, 2 order by 2",
  );
  expect(expected.rows).toHaveLength(2501);
  for (let run = 0; run < 2; run++) {
    expect(await hibana("run", "totals.ts", "2026-03-01")).toMatchObject({ status: 0 });
    expect((await db.query("select * from totals order by customer")).rows).toEqual(expected.rows);
  }
  expect(network.seen.answersLost).toBe(1);
  expect(network.seen.mostOpen).toBeLessThanOrEqual(2);
});
