import avro from "avsc";

const type = avro.Type.forSchema({ type: "record", name: "Pet", fields: [{ name: "name", type: "string" }] });

export const run = (pet) => [type.toBuffer(pet).length, type.fromBuffer(type.toBuffer(pet)).name];
export const input = { name: "Albert" };
export const expected = [7, "Albert"];
