import Redis from "ioredis";

const port = Number(process.env.REDIS_PORT);
const redis = new Redis(port, "127.0.0.1");
await redis.set("greeting", "hello");

export const run = (key) => redis.get(key);
export const input = "greeting";
export const expected = "hello";
