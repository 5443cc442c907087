import { getDomain, parse } from "tldts";

export const run = (url) => [getDomain(url), parse(url).publicSuffix];
export const input = "https://www.example.co.uk/a";
export const expected = ["example.co.uk", "co.uk"];
