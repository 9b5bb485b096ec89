// Building blocks. Users' text enters the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const TABLE_PAGE = 100;

function element(tag, { style = {}, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.style, style);
  node.append(...children);
  return node;
}

const swatch = (color) => element("i", { className: "swatch", style: { background: color } });
const count = (n) => n.toLocaleString("en");
const points = (n) => `${count(n)} ${n === 1 ? "point" : "points"}`;
const rounded = (value) => String(Number(value.toPrecision(Math.abs(value) < 1000 ? 3 : 5)));

function cellContent(column, row) {
  const text = cellText(column, row);
  return targets.includes(column) ? [swatch(rowColor(column, row)), text] : [text];
}

function rowFacts(row) {
  const facts = columns.flatMap((column) => [
    element("dt", {}, column.name),
    element("dd", {}, ...cellContent(column, row)),
  ]);
  return element("dl", { className: "facts" }, ...facts);
}

function scrollToMap() {
  byId("explorer").scrollIntoView({ block: "nearest" });
}

function showOnMap(row) {
  update({ focus: row });
  scrollToMap();
}

function rowLink(row) {
  return element("button", { className: "link", onclick: () => showOnMap(row) }, data.ids[row]);
}

// A table that grows a page at a time, as a selection may hold every row.
function rowTable(rows, shown) {
  const align = (column) => ({ className: column.levels ? "" : "number" });
  const headings = shown.map((column) => element("th", align(column), column.name));
  const head = element("thead", {}, element("tr", {}, element("th", {}, "id"), ...headings));
  const body = element("tbody");
  const more = element("button", { className: "more", onclick: addPage }, "Show more");

  function addPage() {
    for (const row of rows.slice(body.rows.length, body.rows.length + TABLE_PAGE)) {
      const cells = shown.map((column) =>
        element("td", align(column), ...cellContent(column, row)),
      );
      body.append(element("tr", {}, element("td", {}, rowLink(row)), ...cells));
    }
    more.hidden = body.rows.length === rows.length;
  }

  addPage();
  return element("div", { className: "scroller" }, element("table", {}, head, body), more);
}
