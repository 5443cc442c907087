import parsePhoneNumber, { AsYouType } from "libphonenumber-js";

export const run = (text) => [parsePhoneNumber(text, "US").formatInternational(), new AsYouType("US").input(text)];
export const input = "2133734253";
export const expected = ["+1 213 373 4253", "(213) 373-4253"];
