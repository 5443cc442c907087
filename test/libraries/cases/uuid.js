import { v4 as uuidv4, v5 as uuidv5, v7 as uuidv7, validate, version } from "uuid";

export const runId = uuidv7();

export const run = (url) => [uuidv5(url, uuidv5.URL), version(uuidv4()), validate(runId)];
export const input = "https://www.w3.org/";
export const expected = ["c106a26a-21bb-5538-8bf2-57095d1976c1", 4, true];
