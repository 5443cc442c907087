import protobuf from "protobufjs";

const { root } = protobuf.parse('syntax = "proto3"; message Awesome { string field = 1; }');
const Awesome = root.lookupType("Awesome");

export const run = (payload) => Awesome.decode(Awesome.encode(Awesome.create(payload)).finish()).field;
export const input = { field: "hello" };
export const expected = "hello";
