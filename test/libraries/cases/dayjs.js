import dayjs from "dayjs";
import timezone from "dayjs/plugin/timezone.js";
import utc from "dayjs/plugin/utc.js";
import "dayjs/locale/de.js";

dayjs.extend(utc);
dayjs.extend(timezone);
const start = dayjs("2020-01-01T00:00:00Z");

export const run = (text) => [
  dayjs(text).tz("Asia/Tokyo").locale("de").format("D MMMM"),
  dayjs(text).diff(start, "day"),
];
export const input = "2020-02-29T20:00:00Z";
export const expected = ["1 März", 59];
