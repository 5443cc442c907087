import { DateTime, Duration } from "luxon";

const start = DateTime.fromISO("2020-01-01T00:00:00Z");
const grace = Duration.fromObject({ hours: 4 });

export const run = (text) => {
  const at = DateTime.fromISO(text, { zone: "Asia/Tokyo" }).plus(grace);
  return [at.toFormat("d LLLL HH"), at > start];
};
export const input = "2020-02-29T20:00:00Z";
export const expected = ["1 March 09", true];
