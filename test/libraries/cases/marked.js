import { marked } from "marked";

export const run = (text) => marked.parse(text);
export const input = "# Title";
export const expected = "<h1>Title</h1>\n";
