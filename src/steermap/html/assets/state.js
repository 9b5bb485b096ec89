// What the reader has chosen. Every part of the page draws itself from this.

const state = {
  coloring: columns[0] ?? null,
  selection: null, // { rows, name }, and from the legend also { column, codes }
  focus: null, // the row whose data neighbours are shown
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

function select(rows, name, origin = {}) {
  update({ selection: rows.length ? { rows, name, ...origin } : null, focus: null });
}
