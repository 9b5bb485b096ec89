// The table of rows: those that are selected, or else those that pass the filters.

const MAX_TABLE_FEATURES = 20;
let sorting = null; // { name, sign }

// Rows without a value come last, in either direction.
function sortedRows(rows, column) {
  const order = column.levels && (column.order ?? [...column.levels.keys()]);
  const ranks = order && new Map(order.map((code, rank) => [code, rank]));
  const keys = new Float64Array(nRows);
  for (const row of rows) {
    const key = sorting.sign * (ranks ? ranks.get(column.codes[row]) : valueIn(column, row));
    keys[row] = Number.isNaN(key) ? Number.MAX_VALUE : key;
  }
  return rows.slice().sort((a, b) => keys[a] - keys[b]);
}

function sortingButton({ name }) {
  const sign = sorting?.name === name ? sorting.sign : 0;
  return link(`${name}${[" ↓", "", " ↑"][sign + 1]}`, ({ target }) => {
    sorting = { name, sign: -sign || 1 };
    const [place, { scrollLeft }] = [target.parentElement.cellIndex, target.closest(".scroller")];
    drawRowTable();
    byId("selection-table").firstChild.scrollLeft = scrollLeft;
    byId("selection-table").querySelectorAll("th")[place].firstChild.focus({ preventScroll: true });
  });
}

const tabledRows = () => state.selection?.rows ?? passingRows();

function drawRowTable() {
  const [rows, columns] = [tabledRows(), selectionColumns(MAX_TABLE_FEATURES)];
  const which = state.selection ? "selected" : state.filters.length ? "that pass the filters" : "";
  byId("rows-count").textContent = `${count(rows.length)} ${which}`;
  if (!byId("rows").open) return;
  const by = columns.find(({ name }) => name === sorting?.name);
  const table = rowTable(by ? sortedRows(rows, by) : rows, columns, { titleOf: sortingButton });
  byId("gallery").replaceChildren(...gallery(state.selection?.rows ?? []));
  byId("selection-table").replaceChildren(table);
  markFocusedLine();
}

function markFocusedLine() {
  const id = state.focus === null ? null : idOf(state.focus);
  for (const line of byId("selection-table").querySelectorAll("tbody tr")) {
    line.ariaCurrent = line.firstChild.textContent === id;
  }
}

function startRowTable() {
  byId("rows").querySelector("summary").onclick = () => setTimeout(drawRowTable);
  byId("rows-download").onclick = () => downloadRows("rows.csv", tabledRows(), selectionColumns());
  watch(["selection", "filters"], () => {
    byId("rows").open ||= Boolean(state.selection) || state.filters.length > 0;
  });
  watch(["selection", "filters", "palette", "edits"], drawRowTable);
  watch(["focus"], markFocusedLine);
}
