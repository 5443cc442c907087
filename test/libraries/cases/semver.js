import semver from "semver";

const supported = new semver.Range(">=1.2.0 <2");
export const isSupported = semver.satisfies("1.0.0", "^1");

export const run = (text) => [supported.test(semver.coerce(text)), semver.inc(semver.clean(text), "minor")];
export const input = " v1.2.3";
export const expected = [true, "1.3.0"];
