// The page's data, as payload.py and packing.py wrote it. Rows are numbered as in Python.

async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// The value of each half-precision float, by its bits.
const HALVES = Float32Array.from({ length: 1 << 16 }, (_, bits) => {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
});

// Floats come back with `digits`, the number of them that are significant.
async function unpack({ kind, planes: deflated }) {
  const planes = await Promise.all(deflated.map(inflate));
  if (kind === "texts") return JSON.parse(new TextDecoder().decode(planes[0]));
  const width = Math.max(4, planes.length);
  const bytes = new Uint8Array(width * planes[0].length);
  planes.forEach((plane, byte) => {
    for (let i = 0; i < plane.length; i++) bytes[i * width + byte] = plane[i];
  });
  const whole = new Int32Array(bytes.buffer);
  if (kind === "count") return whole;
  const floats = new (width === 8 ? Float64Array : Float32Array)(bytes.buffer);
  if (planes.length === 2) for (let i = 0; i < whole.length; i++) floats[i] = HALVES[whole[i]];
  return Object.assign(floats, { digits: { 2: 3, 4: 7, 8: 17 }[planes.length] });
}

async function unpackAll(holder) {
  const nested = Object.entries(holder).filter(([, value]) => value && typeof value === "object");
  await Promise.all(
    nested.map(async ([key, value]) => {
      holder[key] = await (value.planes ? unpack(value) : unpackAll(value));
    }),
  );
  return holder;
}

const data = await unpackAll(JSON.parse(document.getElementById("data").textContent));
const nRows = data.maps[0].x.length;
const allRows = new Int32Array(nRows).map((_, row) => row);
const idOf = (row) => data.ids?.[row] ?? String(row);

function rowsWhere(test, among = allRows) {
  const found = new Int32Array(among.length);
  let size = 0;
  for (let i = 0; i < among.length; i++) if (test(among[i])) found[size++] = among[i];
  return found.slice(0, size);
}

function maskOf(rows) {
  const mask = new Uint8Array(nRows);
  for (let i = 0; i < rows.length; i++) mask[rows[i]] = 1;
  return mask;
}

// For each row, its place in `rows`, or -1.
function placesIn(rows) {
  const places = new Int32Array(nRows).fill(-1);
  for (let i = 0; i < rows.length; i++) places[rows[i]] = i;
  return places;
}

// A fixed shuffle, so that no class is always on top of a table that is sorted by class.
const shuffledRows = allRows.slice();
for (let i = nRows - 1, seed = 1; i > 0; i--) {
  seed = (seed * 48271) % 2147483647;
  const j = seed % (i + 1);
  const row = shuffledRows[i];
  shuffledRows[i] = shuffledRows[j];
  shuffledRows[j] = row;
}

// Neighbours and features are held for these rows.
const detailedRows = data.sample ?? allRows;
const detailOf = data.sample ? placesIn(data.sample) : allRows;

// A map of another space has neighbours of its own.
function neighborsOf(row, { neighbors = data.neighbors } = {}) {
  if (detailOf[row] < 0) return [];
  const width = neighbors.length / detailedRows.length;
  const start = detailOf[row] * width;
  // A row with fewer neighbours than the others is padded with itself.
  return [...neighbors.subarray(start, start + width)].filter((other) => other !== row);
}
