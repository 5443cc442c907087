// The driver and the workers call different functions of each package. What that leaves behind is no set-up.
import Ajv from "ajv";
import avro from "avsc";
import Decimal from "decimal.js";
import Handlebars from "handlebars";
import * as iconv from "iconv-lite";
import * as yaml from "js-yaml";
import { JSONPath } from "jsonpath-plus";
import _ from "lodash";
import { DateTime, Duration, Info } from "luxon";
import { marked } from "marked";
import moment from "moment-timezone";
import { pack, unpack } from "msgpackr";
import { customAlphabet, nanoid } from "nanoid";
import Papa from "papaparse";
import protobuf from "protobufjs";
import semver from "semver";
import { getDomain, getHostname, parse } from "tldts";
import { v4, v7 } from "uuid";
import * as z from "zod";

export const ajv = new Ajv();
export const Name = z.string();
export const start = moment.utc("2020-01-01");

export const results = [
  ajv.compile({ type: "number" })(1),
  avro.Type.forValue({ a: 1 }),
  [Decimal.atan2(1, 2), Decimal.hypot(3, 4), Decimal.sum(1, 2)],
  Handlebars.precompile("{{a}}"),
  iconv.encode("a", "win1251"),
  yaml.dump({ a: 1 }),
  JSONPath.toPathArray("$.a"),
  [_.template("<%= a %>")({ a: 1 }), _.get({}, "a.b"), _.isFunction(_), _.merge({}, { a: 1 })],
  [DateTime.fromFormat("2020", "yyyy", { zone: "Asia/Tokyo" }), Info.months("long")],
  marked.lexer("# a"),
  [moment("May 1", "MMM D").format("LLLL"), moment.tz.guess(true), moment.duration(5).humanize(), moment.months(1)],
  [start.format("ll"), start.clone().locale("en")],
  unpack(Buffer.from([0xa1, 0x61])),
  nanoid(8),
  Papa.parse("a,b", { header: true }),
  protobuf.parse('syntax = "proto3"; message A { string a = 1; }'),
  semver.satisfies("1.0.0", "^1"),
  [getDomain("a.example.com"), parse("b.example.co.uk")],
  v7({ msecs: 5 }),
  [Name.describe("a").parse("a"), z.toJSONSchema(Name), z.object({ Name }).safeParse({})],
];

export const run = () => [
  ajv.validate({ type: "string" }, "a"),
  avro.Type.forSchema("int").isValid(1),
  String(new Decimal(1).div(4)),
  Handlebars.compile("{{a}}")({ a: 1 }),
  iconv.decode(Buffer.from("a"), "latin1"),
  yaml.load("1"),
  JSONPath({ path: "$.a", json: { a: 1 }, wrap: false }),
  _.sum([1, 2]),
  Duration.fromISO("PT1M").as("seconds"),
  marked.parseInline("a"),
  moment.unix(0).diff(start, "years"),
  pack(1).length,
  customAlphabet("a", 2)(),
  Papa.unparse([[1]]),
  new protobuf.Root().name,
  semver.major("2.0.0"),
  getHostname("http://example.com"),
  v4().length,
  Name.safeParse(1).success && z.number(),
];
export const input = 0;
export const expected = [
  true,
  true,
  "0.25",
  "1",
  "a",
  1,
  1,
  3,
  60,
  "a",
  -50,
  1,
  "aa",
  "1",
  "",
  2,
  "example.com",
  36,
  false,
];
