// Set-up that stands in a method, where no rule of syntax can tell whether it has run. Each `run` must ship before its
// `setUp` has run, and be refused afterwards.
import { S3Client } from "@aws-sdk/client-s3";
import Ajv from "ajv";
import addFormats from "ajv-formats";
import axios from "axios";
import Big from "big.js";
import BigNumber from "bignumber.js";
import { format, setDefaultOptions } from "date-fns";
import dayjs from "dayjs";
import Decimal from "decimal.js";
import { XMLParser } from "fast-xml-parser";
import Handlebars from "handlebars";
import { DateTime, Settings } from "luxon";
import { marked } from "marked";
import moment from "moment";
import momentWithZones from "moment-timezone";
import pg from "pg";
import * as v from "valibot";
import * as yup from "yup";
import * as z from "zod";

const ajv = new Ajv({ strict: false, logger: false });
const api = axios.create({ baseURL: "http://127.0.0.1:9" });
const Name = z.string();
const parser = new XMLParser();
const credentials = { accessKeyId: "test", secretAccessKey: "test" };
const s3 = new S3Client({ region: "us-east-1", endpoint: "http://127.0.0.1:9", credentials });

const helpers = {
  addFormatsTo: (validator) => addFormats(validator),
  intercept: (client) => client.interceptors.request.use((config) => config),
  addEntityTo: (reader) => reader.addEntity("co", "Company"),
  addMiddlewareTo: (client) => client.middlewareStack.add((next) => next),
};

export const setUps = {
  "decimal.js": { setUp: () => Decimal.set({ precision: 5 }), run: () => String(new Decimal(1).div(3)) },
  "big.js": {
    setUp: () => {
      Big.DP = 2;
    },
    run: () => String(Big(1).div(3)),
  },
  "bignumber.js": { setUp: () => BigNumber.config({ DECIMAL_PLACES: 2 }), run: () => String(BigNumber(1).div(3)) },
  "date-fns": { setUp: () => setDefaultOptions({ weekStartsOn: 1 }), run: () => format(0, "e") },
  dayjs: { setUp: () => dayjs.locale({ name: "x", months: ["M"] }), run: () => dayjs(1e9).format("MMMM") },
  luxon: {
    setUp: () => {
      Settings.defaultZone = "Asia/Tokyo";
    },
    run: () => DateTime.fromMillis(0).hour,
  },
  moment: { setUp: () => moment.relativeTimeThreshold("m", 5), run: () => moment.duration(6e5).humanize() },
  "moment-timezone": {
    setUp: () => moment.updateLocale("en", { invalidDate: "?" }),
    run: () => momentWithZones(Number.NaN).format(),
  },
  handlebars: {
    setUp: () => Handlebars.registerHelper("who", () => "Ada"),
    run: () => Handlebars.compile("{{who}}")({}),
  },
  marked: { setUp: () => marked.use({ breaks: true }), run: () => marked.parse("a\nb") },
  pg: { setUp: () => pg.types.setTypeParser(20, Number), run: () => pg.types.getTypeParser(20)("7") },
  valibot: {
    setUp: () => v.setGlobalConfig({ abortEarly: true }),
    run: () => v.safeParse(v.array(v.string()), [1, 2]).issues.length,
  },
  yup: {
    setUp: () => yup.setLocale({ mixed: { required: "no" } }),
    run: () => yup.string().required().validate("").catch(String),
  },
  zod: { setUp: () => z.config({ customError: () => "no" }), run: () => Name.safeParse(1).error.message },
  "an Ajv": { setUp: () => helpers.addFormatsTo(ajv), run: () => ajv.validate({ format: "date" }, "x") },
  "an axios instance": { setUp: () => helpers.intercept(api), run: () => api.interceptors.request.handlers.length },
  "an XMLParser": { setUp: () => helpers.addEntityTo(parser), run: () => parser.parse("<a>&co;</a>").a },
  "an S3Client": { setUp: () => helpers.addMiddlewareTo(s3), run: () => s3.middlewareStack.identify().length },
  axios: {
    setUp: () => {
      axios.defaults.baseURL = "http://127.0.0.1:9";
    },
    run: () => axios.getUri({ url: "/a" }),
  },
};
