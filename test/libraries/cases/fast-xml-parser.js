import { XMLBuilder, XMLParser } from "fast-xml-parser";

const parser = new XMLParser({ ignoreAttributes: false });
const builder = new XMLBuilder();

export const run = (xml) => builder.build({ id: parser.parse(xml).a["@_id"] });
export const input = '<a id="7">x</a>';
export const expected = "<id>7</id>";
