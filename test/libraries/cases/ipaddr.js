import ipaddr from "ipaddr.js";

const range = ipaddr.parseCIDR("10.0.0.0/8");

export const run = (text) => [ipaddr.parse(text).match(range), ipaddr.parse(text).range()];
export const input = "10.1.2.3";
export const expected = [true, "private"];
