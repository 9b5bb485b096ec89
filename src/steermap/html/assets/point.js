// Finding one point by its id, and the card that lists its data neighbours.

const MAX_MATCHES = 8;

function matchingRows(typed) {
  if (!typed) return [];
  const lower = typed.toLowerCase();
  const exact = allRows.filter((row) => data.ids[row] === typed);
  const partial = allRows.filter(
    (row) => data.ids[row] !== typed && data.ids[row].toLowerCase().includes(lower),
  );
  return [...exact, ...partial].slice(0, MAX_MATCHES);
}

function startSearch() {
  const box = byId("search");
  const matches = byId("matches");
  box.oninput = () => {
    const links = matchingRows(box.value.trim()).map(rowLink);
    matches.replaceChildren(...(links.length ? links : [element("span", {}, "No id matches")]));
    matches.hidden = !box.value.trim();
  };
  box.onkeydown = ({ key }) => key === "Enter" && matches.querySelector("button")?.click();
  watch(["focus"], () => (matches.hidden = true));
}

function neighborEntry(row) {
  const label = targets.map((column) => element("span", {}, ...cellContent(column, row)));
  return element("li", {}, rowLink(row), ...label);
}

function startPointCard() {
  byId("point-close").onclick = () => update({ focus: null });
  byId("point-select").onclick = () =>
    select(
      [state.focus, ...neighborsOf(state.focus)],
      `around ${data.ids[state.focus]} in the data`,
    );
  watch(["focus"], () => {
    const row = state.focus;
    byId("point").hidden = row === null;
    byId("point-hint").hidden = row !== null;
    if (row === null) return;
    byId("point-id").textContent = data.ids[row];
    byId("point-facts").replaceChildren(rowFacts(row));
    byId("neighbors").replaceChildren(...neighborsOf(row).map(neighborEntry));
  });
}
