import mysql from "mysql2/promise";

const port = Number(process.env.MYSQL_PORT);
const pool = mysql.createPool({ host: "127.0.0.1", port, user: "test", database: "test" });

export const run = async (id) => {
  const [rows] = await pool.query("select ?", [id]);
  return rows;
};
export const input = 7;
export const expected = [{ query: "select 7" }];
