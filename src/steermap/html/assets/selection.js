// The selected rows: what can be done with them, their pictures and their table.

const MAX_TABLE_FEATURES = 20;
const selectionColumns = (most) => [
  ...tableColumns(),
  ...coordinateColumns(),
  ...listedFeatures().slice(0, most),
];

function relabelSelection() {
  const code = codeOfLabel(byId("new-label").value.trim());
  byId("new-label").value = "";
  relabel(state.selection.rows, () => code);
}

function drawSelectionCard() {
  const { selection, pinned } = state;
  const titles = present(pinned, selection).map(({ rows, name }, side) => {
    const mark = pinned ? [swatch(SIDE_COLORS[side]), `${"AB"[side]}: `] : [];
    return element("h3", {}, ...mark, `${points(rows.length)} ${name}`);
  });
  byId("group").hidden = !titles.length;
  byId("group-titles").replaceChildren(...titles);
  byId("pin").hidden = Boolean(pinned);
  byId("pin-hint").hidden = !pinned || Boolean(selection);
  byId("relabelling").hidden = Boolean(pinned);
  byId("selection-download").hidden = !selection;
  const nSuggested = selection ? rowsWhere(hasSuggestion, selection.rows).length : 0;
  byId("accept").hidden = !nSuggested;
  byId("accept").textContent = `Accept ${counted(nSuggested, "suggestion")}`;
  byId("relabel").textContent = byId("new-label").value.trim() ? "Relabel" : "Unlabel";
}

function drawSelectedRows() {
  const rows = state.selection?.rows ?? [];
  byId("selection").hidden = !rows.length;
  byId("gallery").replaceChildren(...gallery(rows));
  byId("selection-table").replaceChildren(rowTable(rows, selectionColumns(MAX_TABLE_FEATURES)));
}

function startSelection() {
  byId("selection-clear").onclick = () => update({ selection: null, pinned: null });
  byId("pin").onclick = () => pin(state.selection);
  byId("accept").onclick = () => acceptSuggestions(state.selection.rows);
  byId("relabel").onclick = relabelSelection;
  byId("new-label").oninput = drawSelectionCard;
  byId("new-label").onkeydown = ({ key, isComposing, target }) => {
    if (key === "Enter" && !isComposing && target.value.trim()) relabelSelection();
  };
  byId("selection-download").onclick = () =>
    downloadRows("selection.csv", state.selection.rows, selectionColumns());
  watch(["selection", "pinned", "edits"], drawSelectionCard);
  watch(["selection", "edits"], drawSelectedRows);
}
