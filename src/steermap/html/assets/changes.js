// In a comparison of two spaces: the groups and the rows whose neighbours changed most.

function changedGroupTable({ kind, groups }, column) {
  const numbers = (name, at, format) => ({
    name,
    className: "number",
    cellOf: (line) => numberCell(line[at] === null ? "–" : format(line[at])),
  });
  return groupTable(
    groups,
    { name: column.name, cellOf: ([code]) => wrappingCell(groupLink(column, code)) },
    numbers("points", 1, count),
    numbers("overlap", 2, (overlap) => overlap.toFixed(2)),
    ...data.maps.map(({ name }, i) => numbers(`same ${kind} in ${name}`, 3 + i, percent)),
  );
}

function startChanges() {
  const { kind, rows } = data.changes;
  const column = kind === "label" ? labels : ownClusters;
  byId("changed-groups").append(changedGroupTable(data.changes, column));
  byId("changed-rows").append(rowTable(rows, present(scoreNamed("overlap"), column, texts)));
  byId("changed-select").hidden = !rows.length;
  byId("changed-select").onclick = ({ shiftKey }) => {
    select(rows, "whose neighbours changed most", { adds: shiftKey });
    showOnMap(rows);
  };
}
