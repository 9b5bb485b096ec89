// The rows on which gaps are tested: the very sample of groups/sample.py. A "spot" is a place in
// it, and all copies of a row share one.

// The constants of the valley test, under their names in Python.
const TEST = data.gaps.constants;

function dot(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

function addTo(sum, vector, weight = 1) {
  for (let i = 0; i < sum.length; i++) sum[i] += weight * vector[i];
  return sum;
}

const minus = (a, b) => addTo(Float64Array.from(a), b, -1);
const norm = (vector) => Math.sqrt(dot(vector, vector));
const pick = (values, places) => Array.from(places, (place) => values[place]);
const total = (values) => values.reduce((sum, value) => sum + value, 0);
const ascending = (values) => Float64Array.from(values).sort();
const argmax = (values) => values.reduce((best, value, i) => (value > values[best] ? i : best), 0);

function meanOf(vectors) {
  const sum = new Float64Array(vectors[0].length);
  for (const vector of vectors) addTo(sum, vector);
  return sum.map((value) => value / vectors.length);
}

function median(values) {
  const sorted = ascending(values);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function deviation(values) {
  const mean = total(values) / values.length;
  return Math.sqrt(total(values.map((value) => (value - mean) ** 2)) / values.length);
}

// The points without the noise that their neighbours do not share.
function smoothedPoints(points, neighbors) {
  const linked = neighbors.map((own) => [...own]);
  neighbors.forEach((own, spot) => own.forEach((other) => linked[other].push(spot)));
  let smoothed = points;
  for (let step = 0; step < TEST.SMOOTHING_STEPS; step++) {
    smoothed = linked.map((others, spot) => meanOf(pick(smoothed, [spot, ...others])));
  }
  return smoothed;
}

function unpackedSample() {
  const nSpots = data.gaps.clusters.length;
  const [points, neighbors] = [data.gaps.points, data.gaps.neighbors].map((flat) => {
    const width = flat.length / nSpots;
    return Array.from({ length: nSpots }, (_, i) => flat.subarray(i * width, (i + 1) * width));
  });
  const distances = neighbors.map((own, spot) =>
    pick(points, own).map((other) => norm(minus(other, points[spot]))),
  );
  const smoothed = smoothedPoints(points, neighbors);
  const squares = smoothed.map((point) => dot(point, point));
  return { spots: [...points.keys()], points, neighbors, distances, smoothed, squares };
}

// It waits for the first comparison, so that the page opens sooner.
let knownSample = null;
const testedSample = () => (knownSample ??= unpackedSample());

// The sorted spots of those rows that are in the sample.
function spotsOf(rows) {
  const spots = new Set(Array.from(rows, (row) => data.gaps.spots[row] - 1));
  spots.delete(-1);
  return [...spots].sort((a, b) => a - b);
}
