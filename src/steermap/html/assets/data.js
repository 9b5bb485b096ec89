// The page's data, as payload.py wrote it. A "row" is a position in `data.ids`.

function unpack({ kind, width, base64 }) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  if (kind === "float") return new (width === 4 ? Float32Array : Float64Array)(bytes.buffer);
  const values = new Int32Array(bytes.length / width);
  for (let i = 0; i < values.length; i++) {
    for (let byte = 0; byte < width; byte++) values[i] |= bytes[i * width + byte] << (8 * byte);
  }
  return values;
}

const data = JSON.parse(document.getElementById("data").textContent, (_, value) =>
  value?.base64 === undefined ? value : unpack(value),
);
const allRows = data.ids.map((_, row) => row);

// A column has either `levels` and a code a row, or a number a row. The classes, the continuous
// target, the kept columns and the scores are all columns: each can colour the map and fill a table.
const targets = [data.classes, data.target].filter(Boolean);
const columns = [...targets, ...data.scores, ...data.kept];

function cellValue(column, row) {
  if (column.levels) return column.levels[column.codes[row]] ?? "";
  const value = column.values[row];
  if (Number.isNaN(value)) return "";
  return column.values instanceof Float32Array ? Number(value.toPrecision(7)) : value;
}

function cellText(column, row) {
  const value = cellValue(column, row);
  if (value === "") return column.missing;
  if (column === data.target && !Number.isInteger(value)) return String(+value.toPrecision(7));
  return data.scores.includes(column) ? value.toFixed(2) : String(value);
}

function levelColor(column, code) {
  const { palette, grey } = data.colors;
  return code < column.levels.length ? palette[code % palette.length] : grey;
}

const rampOf = (column) => column.ramp ?? data.colors.ramp;

function rowColor(column, row) {
  const { palette, grey } = data.colors;
  if (!column) return palette[0];
  if (column.levels) return levelColor(column, column.codes[row]);
  if (Number.isNaN(column.values[row])) return grey;
  const ramp = rampOf(column);
  const warp = column.log ? Math.log : Number;
  const share =
    (warp(column.values[row]) - warp(column.low)) / (warp(column.high) - warp(column.low));
  return ramp[Math.round(Math.min(1, Math.max(0, share || 0)) * (ramp.length - 1))];
}

function neighborsOf(row) {
  const width = data.neighbors.length / allRows.length;
  // A row with fewer neighbours than the others is padded with itself.
  return [...data.neighbors.subarray(row * width, (row + 1) * width)].filter(
    (other) => other !== row,
  );
}
