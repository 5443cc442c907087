import Handlebars from "handlebars";

const template = Handlebars.compile("Hello {{name}}");

export const run = (row) => template(row);
export const input = { name: "<Ada>" };
export const expected = "Hello &lt;Ada&gt;";
