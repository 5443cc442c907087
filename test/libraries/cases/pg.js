import pg from "pg";

const { Pool } = pg;
const port = Number(process.env.POSTGRES_PORT);
const pool = new Pool({ host: "127.0.0.1", port, user: "test", database: "test" });
pool.on("error", (error) => console.error(error));

export const run = async (id) => (await pool.query(`select ${id}`)).rows;
export const input = 7;
export const expected = [{ query: "select 7" }];
