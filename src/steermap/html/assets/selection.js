// The card of the selected rows: what can be done with them.

const openSuspects = (rows) => rowsWhere((row) => isSuspect[row] && awaitsSuggestion(row), rows);
const openGaps = (rows) => rowsWhere((row) => labels.codes[row] < 0 && awaitsSuggestion(row), rows);
const selectionColumns = (most) => [
  ...tableColumns(),
  ...coordinateColumns(),
  ...listedFeatures().slice(0, most),
];

function relabelSelection() {
  const code = codeOfLabel(byId("new-label").value.trim());
  byId("new-label").value = "";
  relabel(state.selection.rows, code);
  drawSelectionCard();
}

// Two compared groups go in one file, with a column that says which is which.
function downloadSelection() {
  const { pinned, selection } = state;
  if (!pinned) return downloadRows("selection.csv", selection.rows, selectionColumns());
  const group = { name: "group", levels: ["A", "B"], codes: sidesOfRows() };
  const rows = rowsWhere((row) => group.codes[row] < 2);
  downloadRows("groups.csv", rows, [group, ...selectionColumns()]);
}

function drawSelectionCard() {
  const { selection, pinned } = state;
  const titles = present(pinned, selection).map(({ rows, name }, side) => {
    const mark = present(showsSides() && swatch(SIDE_COLORS[side]), pinned && `${"AB"[side]}: `);
    return element("h3", {}, ...mark, `${points(rows.length)} ${name}`);
  });
  byId("group").hidden = !titles.length;
  byId("group-titles").replaceChildren(...titles);
  byId("pin").hidden = Boolean(pinned);
  byId("pin-hint").hidden = !pinned || Boolean(selection);
  byId("relabelling").hidden = Boolean(pinned);
  byId("selection-download").hidden = !selection;
  const rows = selection?.rows ?? [];
  const [nSuspects, nGaps] = [openSuspects(rows).length, openGaps(rows).length];
  byId("accept").hidden = !nSuspects;
  byId("accept").textContent = `Accept ${counted(nSuspects, "suspect")}`;
  byId("fill").hidden = !nGaps;
  byId("fill").textContent = `Label ${count(nGaps)} unlabelled as suggested`;
  byId("relabel").disabled = !byId("new-label").value.trim();
  byId("drop").textContent = rows.every(isDropped) ? "Restore" : "Drop";
}

function dropOrRestore() {
  const { rows } = state.selection;
  const restored = (row) => (labels.codes[row] === given.codes[row] ? -1 : RELABELLED);
  if (rows.every(isDropped)) decide(rows, restored);
  else drop(rows);
}

function startSelection() {
  byId("selection-clear").onclick = () => update({ selection: null, pinned: null });
  byId("pin").onclick = () => pin(state.selection);
  byId("accept").onclick = () => accept(openSuspects(state.selection.rows));
  byId("fill").onclick = () => accept(openGaps(state.selection.rows));
  byId("unlabel").onclick = () => relabel(state.selection.rows, -1);
  byId("drop").onclick = dropOrRestore;
  byId("relabel").onclick = relabelSelection;
  byId("new-label").oninput = drawSelectionCard;
  onEnter(byId("new-label"), relabelSelection);
  byId("selection-download").onclick = downloadSelection;
  watch(["selection", "pinned", "edits"], drawSelectionCard);
}
