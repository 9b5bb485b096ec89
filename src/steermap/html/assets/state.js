// What the reader has chosen. Every part of the page draws itself from this.

function firstColoring() {
  const named = present(kept, tableColumns()).find((column) => column.name === data.colorBy);
  const feature = featureNamed(data.colorBy);
  return named ?? (feature && asColoring(feature)) ?? targets()[0] ?? clusters ?? scores[0] ?? null;
}

// A single cluster needs no name.
const firstNames = () => (data.classes ? labels : clusters?.levels.length > 1 ? clusters : null);

const state = {
  coloring: firstColoring(),
  named: firstNames(), // the column whose levels are written on the map
  showsGaps: true,
  maps: data.maps,
  selection: null, // { rows, name }, and for whole levels also { column, codes }
  pinned: null, // an earlier selection, to compare with the next
  focus: null, // the row whose data neighbours are shown
  filters: [], // each { column, name, passes }, where `passes` makes a test of a row
  split: kept.find(({ name, levels }) => levels && name === data.study.split) ?? null,
  palette: null, // colours that replace those of the levels
  review: null, // { queue, at }
  cut: ownCut,
  renamed: new Map(), // the reader's names for branches of the clusters
  keptPairs: new Set(), // the pairs of copies of which both rows stay
  edits: [], // what undoes each of the reader's steps
};
const watchers = [];

function watch(keys, draw) {
  watchers.push({ keys, draw });
  draw();
}

function update(changes) {
  Object.assign(state, changes);
  for (const { keys, draw } of watchers) if (keys.some((key) => key in changes)) draw();
}

function colorBy(column) {
  const coloring = column.valueAt ? asColoring(column) : column;
  const takesNames = state.named && [labels, clusters, islands].includes(column);
  const pinned = state.pinned && { ...state.pinned, showsSides: false };
  update({ coloring, ...(pinned && { pinned }), ...(takesNames && { named: column }) });
}

// With `adds`, as when Shift is held, the rows join those that are selected already.
function select(rows, name, { adds = false, focus = null, ...origin } = {}) {
  if (adds && state.selection) {
    const [before, added] = [maskOf(state.selection.rows), maskOf(rows)];
    const joined = rowsWhere((row) => before[row] || added[row]);
    return select(joined, "from several selections");
  }
  const selection = rows.length ? { rows: Int32Array.from(rows), name, ...origin } : null;
  update({ selection, focus });
}

// For each row, whether it passes all the filters; or null if there are none.
let knownPassing = null;
watch(["filters", "edits"], () => (knownPassing = null));

function passingMask() {
  const narrowed = (rows, { passes }) => rowsWhere(passes(), rows);
  if (state.filters.length) knownPassing ??= maskOf(state.filters.reduce(narrowed, allRows));
  return knownPassing;
}

function passingRows(rows = allRows) {
  const mask = passingMask();
  return mask ? rowsWhere((row) => mask[row], rows) : rows;
}

function levelSelection(column, codes) {
  const wanted = new Set(codes);
  const names = codes.map((code) => levelName(column, code)).join("; ");
  const rows = rowsWhere((row) => wanted.has(column.codes[row]), passingRows());
  return { rows, name: `with ${column.name} ${names}`, column, codes };
}

function selectLevels(column, codes, adds = false) {
  const { rows, name, ...origin } = levelSelection(column, codes);
  select(rows, name, { adds, ...origin });
}

function pin(group, selection = null) {
  update({ pinned: { ...group, showsSides: true }, selection, focus: null });
}

// Two compared groups have a colour each, until the reader asks for another colouring.
const showsSides = () => Boolean(state.pinned?.showsSides);

// For each row: 0 in the first group, 1 in the second, and 2 in neither. The groups are the pinned
// selection and the present one, or else the only one and all other rows.
function sidesOfRows() {
  const groups = present(state.pinned, state.selection).map(({ rows }, side) => ({ rows, side }));
  const sides = new Uint8Array(nRows).fill(groups.length === 1 ? 1 : 2);
  // A row in both goes to the smaller, so that a part can be compared with the rest of its whole.
  // Of two as large, the first row that only one holds decides, and not the order of selection.
  const largerFirst = (a, b) => {
    const [inA, inB] = [maskOf(a.rows), maskOf(b.rows)];
    const row = inA.findIndex((isHeld, row) => isHeld !== inB[row]);
    return b.rows.length - a.rows.length || inA[row] - inB[row] || 0;
  };
  for (const { rows, side } of groups.sort(largerFirst)) {
    for (let i = 0; i < rows.length; i++) sides[rows[i]] = side;
  }
  return sides;
}
