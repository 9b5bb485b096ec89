// CSV files, made in the browser.

// The rule of steermap's other CSV files: see tables/csv_writer.py.
const FORMULA = /^([\t\r]|\s*[-=+@])/;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$/;

function csvCell(value) {
  let text = String(value);
  // A spreadsheet would run such a cell as a formula; after an apostrophe it stays text.
  if (FORMULA.test(text) && !NUMBER.test(text)) text = `'${text}`;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function downloadRows(fileName, rows, shown) {
  const header = ["id", ...shown.map((column) => column.key ?? column.name)];
  const lines = rows.map((row) => [
    data.ids[row],
    ...shown.map((column) => cellValue(column, row)),
  ]);
  const text = [header, ...lines].map((cells) => cells.map(csvCell).join(",") + "\r\n").join("");
  // Without a byte order mark, Excel reads anything beyond ASCII in a local code page.
  const mark = /[^\x00-\x7f]/.test(text) ? "\ufeff" : "";
  const href = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
  element("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
