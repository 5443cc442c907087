import { UAParser } from "ua-parser-js";

const parser = new UAParser();

export const run = (agent) => [UAParser(agent).browser.name, parser.setUA(agent).getOS().name];
export const input = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:109.0) Gecko/20100101 Firefox/115.0";
export const expected = ["Firefox", "Windows"];
