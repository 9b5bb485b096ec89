// A column has either `levels` and `codes`, with -1 for a missing value, or `values`, with NaN.
// Labels, clusters, islands, scores, kept columns and features are all columns.

function overAllRows(sampled, filler) {
  const whole = new sampled.constructor(nRows).fill(filler);
  for (let i = 0; i < sampled.length; i++) whole[detailedRows[i]] = sampled[i];
  return whole;
}

function prepared(column) {
  if (!column) return null;
  if (column.levels) {
    const codes = column.codes.map((code) => code - 1);
    column.codes = column.sampled ? overAllRows(codes, -1) : codes;
  } else {
    column.digits = column.values.digits;
    if (column.sampled) column.values = overAllRows(column.values, NaN);
  }
  if (column.sampled) column.missing = "missing or not sampled";
  return column;
}

// A page without labels has an empty column of them, which the reader can fill.
const labels = prepared(
  data.classes ?? {
    name: "label",
    missing: "unlabelled",
    levels: [],
    codes: new Int32Array(nRows),
  },
);
const target = prepared(data.target);
const clusters = data.clusters && { name: "cluster", missing: "missing" }; // cuts.js fills it.
const islands = prepared(data.islands?.column);
const suggested = prepared(data.suspects?.suggested);
const scores = data.scores.map(prepared);
const kept = data.kept.map(prepared);
const texts = kept.find((column) => column.levels && column.name === data.text?.name) ?? null;
// The table may have clusters of its own, or real islands, as that of the Palmer penguins has.
if (clusters && kept.some(({ name }) => name === clusters.name)) clusters.name = "data cluster";
if (islands && kept.some(({ name }) => name === islands.name)) islands.name = "map island";
if (suggested) suggested.colors = labels.colors;
// The labels that the page was made with, and what the reader has decided on each row.
const given = {
  ...labels,
  name: "original label",
  key: "original_label",
  codes: labels.codes.slice(),
};
const decisions = {
  name: "decision",
  missing: "undecided",
  levels: ["accepted", "kept", "relabelled", "dropped"],
  codes: new Int32Array(nRows).fill(-1),
};
const [ACCEPTED, KEPT, RELABELLED, DROPPED] = decisions.levels.keys();

const present = (...columns) => columns.flat().filter(Boolean);
const targets = () => present(labels.levels.length > 0 && labels, target);
const scoreNamed = (key) => scores.find((column) => column.key === key);
const workColumns = () => (decisions.isUsed ? [given, decisions] : []);
const tableColumns = () =>
  present(targets(), workColumns(), kept, clusters, islands, suggested, scores);
const valueIn = (column, row) => (column.valueAt ? column.valueAt(row) : column.values[row]);

// Made when they are needed, in the units of the map that was given.
const coordinateColumns = () =>
  data.maps.flatMap((map) =>
    ["x", "y"].map((axis, i) => ({
      name: data.maps.length > 1 ? `${map.name} ${axis}` : axis,
      digits: map.origin[i] ? 15 : 7,
      valueAt: (row) => map.origin[i] + map.unit * map[axis][row],
    })),
  );

const toDigits = (value, digits) =>
  Number.isInteger(value) && digits > 3 ? value : Number(value.toPrecision(digits));

// For a file: every digit that is known, and nothing for a missing value.
function cellValue(column, row) {
  if (column.levels) return column.levels[column.codes[row]] ?? "";
  const value = valueIn(column, row);
  if (Number.isNaN(value)) return "";
  // Half precision holds whole numbers exactly up to 2048.
  return Number.isInteger(value) && Math.abs(value) <= 2048
    ? value
    : toDigits(value, column.digits);
}

function cellText(column, row) {
  const value = cellValue(column, row);
  if (value === "") return column.missing;
  if (column.levels) return value;
  return scores.includes(column) ? value.toFixed(2) : String(toDigits(value, 7));
}

const levelName = (column, code) => column.levels[code] ?? column.missing;

function levelColor(column, code) {
  const { palette, grey } = data.colors;
  if (code < 0) return grey;
  if (state.palette) return state.palette[code % state.palette.length];
  return column.colors?.[code] ?? palette[code % palette.length];
}

// The number of `rows` with each code. The missing ones are counted first, at 0.
function levelSizes(column, rows = allRows) {
  const sizes = new Int32Array(column.levels.length + 1);
  for (let i = 0; i < rows.length; i++) sizes[column.codes[rows[i]] + 1]++;
  return sizes;
}

const rampOf = (column) => column.ramp ?? data.colors.ramp;

// Returns a function from a row to its place in the ramp, or to -1 if it has no value.
function rampSteps(column) {
  const warp = column.log ? Math.log : Number;
  const [values, last, low] = [column.values, rampOf(column).length - 1, warp(column.low)];
  const range = warp(column.high) - low;
  return (row) => {
    if (Number.isNaN(values[row])) return -1;
    return Math.round(Math.min(1, Math.max(0, (warp(values[row]) - low) / range || 0)) * last);
  };
}

function rowColor(column, row) {
  if (!column) return data.colors.palette[0];
  if (column.levels) return levelColor(column, column.codes[row]);
  return rampOf(column)[rampSteps(column)(row)] ?? data.colors.grey;
}
