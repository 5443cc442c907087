/**
 * Puts the stages in columns, and makes a link for each shuffle. A link that spans a column has a `track`: a row above
 * the cards, along which it passes them.
 * @returns {{ columns: object[][], links: { from: number, to: number, track?: number }[], tracks: number }}
 */
export function layOutGraph(stages) {
  const readers = new Map(stages.map(({ id }) => [id, []]));
  for (const stage of stages) for (const parent of stage.parents) readers.get(parent)?.push(stage);
  const depths = depthsOf(stages, readers);
  const columns = [];
  for (const stage of stages) {
    columns[depths.get(stage)] ??= [];
    columns[depths.get(stage)].push(stage);
  }
  sortByReaders(columns, readers);

  /** For each track, the column from which it is free. */
  const trackEnds = [];
  const links = columns.flat().flatMap((stage) => {
    const depth = depths.get(stage);
    const farthest = readers.get(stage.id).reduce((most, reader) => Math.max(most, depths.get(reader)), 0);
    const track = farthest > depth + 1 ? takeTrack(trackEnds, depth, farthest) : undefined;
    return readers
      .get(stage.id)
      .map((reader) => ({ from: stage.id, to: reader.id, track: depths.get(reader) > depth + 1 ? track : undefined }));
  });
  return { columns, links, tracks: trackEnds.length };
}

/** Each stage comes after all that it reads, and then as close to its first reader as it can. */
function depthsOf(stages, readers) {
  const unplaced = new Map(stages.map((stage) => [stage, stage.parents.filter((id) => readers.has(id)).length]));
  const depths = new Map(stages.map((stage) => [stage, 0]));
  const ordered = stages.filter((stage) => unplaced.get(stage) === 0);
  for (const stage of ordered) {
    for (const reader of readers.get(stage.id)) {
      depths.set(reader, depths.get(stage) + 1);
      unplaced.set(reader, unplaced.get(reader) - 1);
      if (unplaced.get(reader) === 0) ordered.push(reader);
    }
  }
  for (const stage of ordered.toReversed()) {
    const nearest = readers.get(stage.id).reduce((least, reader) => Math.min(least, depths.get(reader)), Infinity);
    if (nearest < Infinity) depths.set(stage, nearest - 1);
  }
  return depths;
}

/** Stages keep the order of their readers, so that few arrows cross. One that nothing reads goes below the others. */
function sortByReaders(columns, readers) {
  const rows = new Map();
  const rowOfReaders = ({ id }) =>
    readers.get(id).reduce((least, reader) => Math.min(least, rows.get(reader)), Number.MAX_SAFE_INTEGER);
  for (const column of columns.toReversed()) {
    column.sort((a, b) => rowOfReaders(a) - rowOfReaders(b));
    for (const [row, stage] of column.entries()) rows.set(stage, row);
  }
}

function takeTrack(trackEnds, fromColumn, toColumn) {
  const free = trackEnds.findIndex((end) => end <= fromColumn);
  const track = free < 0 ? trackEnds.length : free;
  trackEnds[track] = toColumn;
  return track;
}
