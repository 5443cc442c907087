import type { Context } from "hibana";
import { expect, test } from "vitest";
import type { Place } from "./files-contract.ts";

const refusal = (message: RegExp) => ({ code: "BAD_INPUT", message: expect.stringMatching(message) });

/** Files that could give a wrong answer fail a whole job, and the remedy in the message works. */
export function doubtfulFilesContract(context: () => Context, { newFolder, put }: Place) {
  const folderOf = async (files: Record<string, string>) => {
    const folder = newFolder();
    for (const [name, content] of Object.entries(files)) await put(`${folder}/${name}`, content);
    return folder;
  };

  test.each([
    ["between rows", "a,b\n1,2\n,\n3,4\n", ["1", "", "3"]],
    ["at the end of a file like Excel's", "\ufeffa,b\r\n1,2\r\n,\r\n", ["1", ""]],
    ["at the end of a file with CR alone", "a,b\r1,2\r,\r", ["1", ""]],
  ])("an empty CSV row %s fails the job until emptyRows is set", async (_, content, kept) => {
    const folder = await folderOf({ "a.csv": content });
    const cells = (options) =>
      context()
        .csvFile(folder, options)
        .map((row) => row.a)
        .collect();
    for (const options of [{}, { splitBytes: 6, onBadRecord: "skip" }]) {
      await expect(cells(options)).rejects.toMatchObject(refusal(/a\.csv, line 3 .*emptyRows: "keep"/));
    }
    expect(await cells({ emptyRows: "keep", splitBytes: 6 })).toEqual(kept);
    expect(await cells({ emptyRows: "skip" })).toEqual(kept.filter((cell) => cell !== ""));
  });

  test.each([
    ["a full row", "Al,Oslo"],
    ["a row with an empty cell", "Al,"],
  ])("%s above a CSV header fails the job until skipLines is set", async (_, row) => {
    const folder = await folderOf({ "a.csv": `${row}\nname,city\nzoe,Rome\n` });
    const rows = (options) =>
      context()
        .csvFile(folder, { schema: { name: "string" }, ...options })
        .collect();
    for (const options of [{}, { splitBytes: 12, onBadRecord: "skip" }]) {
      await expect(rows(options)).rejects.toMatchObject(refusal(/a title or a row.*skipLines: 1/));
    }
    expect(await rows({ skipLines: 1 })).toEqual([{ name: "zoe", city: "Rome" }]);
  });

  test("a Databricks job's parts fail a job until they are committed, and again once they are replaced", async () => {
    const [first, second] = ["part-00000-tid-1-a.txt", "part-00000-tid-2-b.txt"];
    const folder = await folderOf({ [first]: "old", _started_1: "" });
    const lines = (path, options) => context().textFile(path, options).collect();
    await expect(lines(folder)).rejects.toMatchObject(refusal(/tid-1-a.*has not committed.*rawFiles: true/));

    await put(`${folder}/_committed_1`, JSON.stringify({ added: [first], removed: [] }));
    expect(await lines(folder)).toEqual(["old"]);

    await put(`${folder}/${second}`, "new");
    await put(`${folder}/_committed_2`, JSON.stringify({ added: [second], removed: [first] }));
    await expect(lines(`${folder}/part-*`)).rejects.toMatchObject(refusal(/tid-1-a.*replaced it/));
    expect(await lines([`${folder}/${second}`])).toEqual(["new"]);
    expect(await lines(folder, { rawFiles: true })).toEqual(["old", "new"]);
  });
}
