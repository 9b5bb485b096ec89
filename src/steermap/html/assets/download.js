// Files, made in the browser.

// The rule of steermap's other CSV files: see tables/csv_writer.py.
const FORMULA = /^([\t\r]|\s*[-=+@])/;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$/;

function csvCell(value) {
  let text = String(value);
  // A spreadsheet would run such a cell as a formula; after an apostrophe it stays text.
  if (FORMULA.test(text) && !NUMBER.test(text)) text = `'${text}`;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function downloadFile(fileName, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A kept column or a feature may share its name with one of the page's own.
function distinctNames(names) {
  const uses = new Map();
  return names.map((name) => {
    uses.set(name, (uses.get(name) ?? 0) + 1);
    return uses.get(name) > 1 ? `${name} (${uses.get(name)})` : name;
  });
}

function downloadRows(fileName, rows, columns) {
  const line = (cells) => `${cells.map(csvCell).join(",")}\r\n`;
  const lines = Array.from(rows, (row) =>
    line([idOf(row), ...columns.map((column) => cellValue(column, row))]),
  );
  lines.unshift(line(distinctNames(["id", ...columns.map((column) => column.key ?? column.name)])));
  // Without a byte order mark, Excel reads anything beyond ASCII in a local code page.
  if (lines.some((text) => /[^\x00-\x7f]/.test(text))) lines.unshift("\ufeff");
  // In pieces, as a browser limits the length of one text.
  const pieces = [];
  for (let i = 0; i < lines.length; i += 10_000) pieces.push(lines.slice(i, i + 10_000).join(""));
  downloadFile(fileName, new Blob(pieces, { type: "text/csv" }));
}

// The cells of a CSV file, with the separator of its first line, as `csvCell` was given them.
function csvLines(text) {
  const separator = text.match(/[,;\t]/)?.[0] ?? ",";
  const pattern = `(?:"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))(${separator}|\\r?\\n|\\r|$)`;
  const lines = [[]];
  for (const [, quoted, plain, end] of text.matchAll(new RegExp(pattern, "g"))) {
    const cell = quoted?.replaceAll('""', '"') ?? plain;
    const isEscaped = cell[0] === "'" && FORMULA.test(cell.slice(1)) && !NUMBER.test(cell.slice(1));
    lines.at(-1).push(isEscaped ? cell.slice(1) : cell);
    if (end !== separator) lines.push([]);
  }
  return lines.filter((cells, i) => i === 0 || cells.some(Boolean));
}
