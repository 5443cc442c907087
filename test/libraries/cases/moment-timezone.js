import moment from "moment-timezone";

export const zoneOffset = moment.tz("2014-06-01", "Europe/Paris").utcOffset();

export const run = (text) => moment(text).tz("America/Los_Angeles").format("ha z");
export const input = "2014-06-01T12:00:00Z";
export const expected = "5am PDT";
