// Corrections of labels, with undo. They change `labels.codes`, and so everything that shows them.

const givenCodes = labels.codes.slice();
const correctedRows = () => rowsWhere((row) => labels.codes[row] !== givenCodes[row]);

// An empty name means unlabelled, and an unknown one makes a new class.
function codeOfLabel(name) {
  if (name === "") return -1;
  if (!labels.levels.includes(name)) {
    labels.order?.push(labels.levels.length);
    labels.levels.push(name);
  }
  return labels.levels.indexOf(name);
}

function labelsChanged(edits) {
  // A selection that was a whole class may be one no longer.
  for (const group of present(state.selection, state.pinned)) {
    if (group.column === labels) group.column = null;
  }
  update({ edits });
}

function relabel(wanted, codeOf) {
  const rows = rowsWhere((row) => labels.codes[row] !== codeOf(row), wanted);
  if (!rows.length) return;
  const before = rows.map((row) => labels.codes[row]);
  for (const row of rows) labels.codes[row] = codeOf(row);
  labelsChanged([...state.edits, { rows, before }]);
}

const hasSuggestion = (row) =>
  suggested !== null && suggested.codes[row] >= 0 && suggested.codes[row] !== labels.codes[row];

function acceptSuggestions(rows) {
  relabel(rowsWhere(hasSuggestion, rows), (row) => suggested.codes[row]);
}

function undo() {
  if (!state.edits.length) return;
  const { rows, before } = state.edits.at(-1);
  rows.forEach((row, i) => (labels.codes[row] = before[i]));
  labelsChanged(state.edits.slice(0, -1));
}

function startCorrections() {
  let downloaded = state.edits;
  byId("undo").onclick = undo;
  byId("corrections-download").onclick = () => {
    // The command knows the file by this header: see tables/columns/corrections.py.
    downloadRows("corrections.csv", allRows, [{ ...labels, key: "corrected_label" }]);
    downloaded = state.edits;
  };
  window.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input[list], input[type=search]") && event.target.value;
    if (event.key !== "z" || !(event.ctrlKey || event.metaKey) || isTyping) return;
    event.preventDefault();
    undo();
  });
  window.addEventListener("beforeunload", (event) => {
    const isUnsaved = state.edits.length && state.edits !== downloaded;
    if (isUnsaved && window.parent === window) event.preventDefault();
  });
  watch(["edits"], () => {
    const size = state.edits.length ? correctedRows().length : 0;
    byId("corrections").hidden = !state.edits.length;
    byId("corrections-count").textContent = `${counted(size, "label")} changed`;
    const names = labels.levels.slice(0, MAX_ENTRIES);
    byId("label-names").replaceChildren(...names.map((value) => element("option", { value })));
  });
}
