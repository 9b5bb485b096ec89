// The card of one point: all that is known of it, and its nearest neighbours in the data.

const MAX_CARD_FEATURES = 20;

function neighborEntry(row) {
  const facts = present(targets(), texts).map((column) =>
    element("span", { className: column === texts ? "text" : "" }, ...cellContent(column, row)),
  );
  return element("li", {}, ...present(thumbnail(row, 28)), rowLink(row), ...facts);
}

// Of thousands of genes, those with the highest values say the most about a cell.
function cardFeatures(row) {
  if (detailOf[row] < 0) return [];
  if (!isSparse || features.length === block.listed.length) return listedFeatures();
  return features
    .map((feature) => [feature.valueAt(row), feature])
    .filter(([value]) => value)
    .sort((a, b) => b[0] - a[0])
    .slice(0, MAX_CARD_FEATURES)
    .map(([, feature]) => feature);
}

function drawPointCard() {
  const row = state.focus;
  const { queue, at } = state.review ?? {};
  byId("point").hidden = row === null || row === queue?.rowsOf(at)[0];
  if (byId("point").hidden) return;
  const [neighbors, shown] = [neighborsOf(row), cardFeatures(row)];
  const facts = rowFacts(row, [...tableColumns(), ...coordinateColumns()]);
  byId("point-id").textContent = idOf(row);
  byId("point-facts").replaceChildren(...present(thumbnail(row, 112), facts));
  byId("point-accept").hidden = !hasSuggestion(row);
  if (suggested) byId("point-accept").textContent = `Relabel as ${cellText(suggested, row)}`;
  byId("point-features").replaceChildren(rowFacts(row, shown));
  byId("point-features").parentElement.hidden = !shown.length;
  byId("neighbors").replaceChildren(...neighbors.map(neighborEntry));
  byId("other-neighbors")?.replaceChildren(...neighborsOf(row, data.maps[1]).map(neighborEntry));
  byId("neighbors").parentElement.hidden = !neighbors.length;
  byId("point-unsampled").hidden = detailOf[row] >= 0;
}

function startPointCard() {
  byId("point-close").onclick = () => update({ focus: null });
  byId("point-accept").onclick = () => accept([state.focus]);
  byId("point-select").onclick = ({ shiftKey }) => {
    const rows = [state.focus, ...neighborsOf(state.focus)];
    const space = data.changes ? data.maps[0].name : "the data";
    select(rows, `around ${idOf(state.focus)} in ${space}`, { adds: shiftKey });
  };
  watch(["focus", "review", "edits"], drawPointCard);
  watch(["focus"], () => (byId("cards").scrollTop = 0));
}
