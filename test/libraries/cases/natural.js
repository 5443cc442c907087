import natural from "natural";

const tokenizer = new natural.WordTokenizer();

export const run = (text) => tokenizer.tokenize(text).map((word) => natural.PorterStemmer.stem(word));
export const input = "dogs running";
export const expected = ["dog", "run"];
