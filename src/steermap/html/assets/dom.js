// Building blocks. Users' text enters the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const TABLE_PAGE = 50;
const [INK, MUTED, LINE] = ["#1b2430", "#5c6675", "#e1e4e8"];
const SIDE_COLORS = ["#d55e00", "#0072b2"];
const FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif";

function element(tag, { style = {}, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.style, style);
  node.append(...children);
  return node;
}

function svg(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const swatch = (color) => element("i", { className: "swatch", style: { background: color } });
const hint = (...content) => element("p", { className: "hint" }, ...content);
const link = (text, onclick) => element("button", { className: "link", onclick }, text);
const cell = (...content) => element("td", {}, ...content);
const numberCell = (...content) => element("td", { className: "number" }, ...content);
const count = (n) => n.toLocaleString("en");
const counted = (n, noun, ending = "s") => `${count(n)} ${noun}${n === 1 ? "" : ending}`;
const points = (n) => counted(n, "point");
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

function rounded(value) {
  if (!Number.isFinite(value)) return "–";
  return String(Number(value.toPrecision(Math.abs(value) < 1000 ? 3 : 5)));
}

// The choices that a box offers as one types.
function offer(listId, values) {
  const options = values.slice(0, 300).map((value) => element("option", { value }));
  byId(listId).replaceChildren(...options);
}

// Runs `act` with the typed text when Enter is pressed, unless there is none.
function onEnter(box, act) {
  box.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing && box.value.trim()) act(box.value.trim());
  });
}

function unfold(id) {
  byId(id).open = true;
  byId(id).scrollIntoView({ block: "start" });
}

function cellContent(column, row) {
  const text = cellText(column, row);
  const hasColor = [labels, given, target, clusters, islands, suggested].includes(column);
  return hasColor ? [swatch(rowColor(column, row)), text] : [text];
}

function rowFacts(row, columns) {
  const facts = columns.flatMap((column) => [
    element("dt", {}, column.valueAt && "index" in column ? featureLink(column) : column.name),
    element("dd", {}, ...cellContent(column, row)),
  ]);
  return element("dl", { className: "facts" }, ...facts);
}

// Bring the map on screen, and these rows into its frame.
function showOnMap(rows) {
  revealRows(rows);
  const { top, bottom } = byId("map").getBoundingClientRect();
  if (top < 0 || bottom > window.innerHeight) byId("explorer").scrollIntoView({ block: "start" });
  byId("map").scrollIntoView({ block: "nearest" }); // On a phone, clear of the cards.
}

function focusOn(row) {
  update({ focus: row });
  showOnMap([row]);
}

const rowLink = (row) => link(idOf(row), () => focusOn(row));

function featureLink(feature, text = feature.name) {
  const button = link(text, () => {
    colorBy(feature);
    showOnMap([]);
  });
  return Object.assign(button, { title: `Colour the map by ${feature.name}` });
}

// A table that grows a page at a time, as it may have a line for every row.
function pagedTable(headings, items, cellsOf) {
  const body = element("tbody");
  const more = element("button", { className: "more repeats", onclick: addPage }, "Show more");
  const lineOf = (item) => element("tr", {}, ...cellsOf(item));

  function addPage() {
    body.append(
      ...Array.from(items.slice(body.rows.length, body.rows.length + TABLE_PAGE), lineOf),
    );
    more.hidden = body.rows.length === items.length;
  }

  addPage();
  const head = element("thead", {}, element("tr", {}, ...headings));
  const table = element("div", { className: "scroller" }, element("table", {}, head, body), more);
  const refresh = () => [...body.rows].forEach((line, i) => line.replaceWith(lineOf(items[i])));
  return Object.assign(table, { refresh });
}

// `action` may put controls in a cell, and `titleOf` in a heading.
function rowTable(rows, columns, { action = () => [], titleOf = ({ name }) => name } = {}) {
  const kind = (column) => (column === texts ? "text" : column.levels ? "" : "number");
  const headings = columns.map((column) =>
    element("th", { className: kind(column) }, titleOf(column)),
  );
  return pagedTable([element("th", {}, "id"), ...headings], rows, (row) => [
    cell(...present(thumbnail(row, 32)), rowLink(row)),
    ...columns.map((column) => {
      const properties = { className: kind(column), title: cellText(column, row) };
      return element("td", properties, ...action(column, row), ...cellContent(column, row));
    }),
  ]);
}
