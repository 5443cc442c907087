import * as cheerio from "cheerio";

export const run = (html) => {
  const $ = cheerio.load(html);
  $("h2.title").addClass("welcome");
  return [$("h2").text(), $("h2").attr("class")];
};
export const input = '<h2 class="title">Hello world</h2>';
export const expected = ["Hello world", "title welcome"];
