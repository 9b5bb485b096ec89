// The valley test of groups/valleys.py: does the data thin out between two groups of rows?
// It works on `data.valleys`, the leading principal coordinates of a sample. A "spot" is a place
// in that sample.

const VALLEY = { minRows: 6, shrinkage: 0.2, tube: 0.9, window: 0.3, nearShare: 0.4, seam: 40 };
const MIN_LEVEL_ROWS = 10;
const UNTESTED = { floor: 0, peak: 0, p: 1 };
const valleyRatio = ({ floor, peak }) => (peak ? floor / peak : 1);

const spotPoints = Array.from(data.valleys?.rows ?? [], (_, spot) => {
  const width = data.valleys.points.length / data.valleys.rows.length;
  return data.valleys.points.subarray(spot * width, (spot + 1) * width);
});

function dot(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

function squaredDistance(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += (a[i] - b[i]) ** 2;
  return sum;
}

function meanOf(spots) {
  const mean = new Float64Array(spotPoints[0].length);
  for (const spot of spots) {
    for (let i = 0; i < mean.length; i++) mean[i] += spotPoints[spot][i] / spots.length;
  }
  return mean;
}

// Gaussian elimination. The matrix is positive definite, so it needs no pivoting.
function solve(matrix, right) {
  const rows = matrix.map((row, i) => [...row, right[i]]);
  rows.forEach((pivot, i) => {
    for (const row of rows) {
      const factor = row === pivot ? 0 : row[i] / pivot[i];
      for (let j = i; j < row.length; j++) row[j] -= factor * pivot[j];
    }
  });
  return Float64Array.from(rows, (row, i) => row.at(-1) / row[i]);
}

// The shrunken linear discriminant, the direction from the first mean to the second, and the first.
function discriminant(ends) {
  const means = ends.map(meanOf);
  const step = means[1].map((value, i) => value - means[0][i]);
  const [length, width] = [Math.sqrt(dot(step, step)), step.length];
  if (!length) return null;
  const scatter = Array.from(step, () => new Float64Array(width));
  const residual = new Float64Array(width);
  ends.forEach((spots, end) => {
    for (const spot of spots) {
      for (let i = 0; i < width; i++) {
        residual[i] = spotPoints[spot][i] - means[end][i];
        for (let j = 0; j <= i; j++) scatter[i][j] += residual[i] * residual[j];
      }
    }
  });
  const size = ends[0].length + ends[1].length;
  const shrinkage = Math.min(1, Math.max(VALLEY.shrinkage, width / size));
  const ridge = (shrinkage * scatter.reduce((sum, row, i) => sum + row[i], 0)) / width || 1;
  const shrunken = scatter.map((row, i) =>
    row.map((value, j) => (1 - shrinkage) * (j > i ? scatter[j][i] : value) + ridge * (i === j)),
  );
  const weights = solve(shrunken, step);
  const scale = dot(weights, step);
  return [weights.map((w) => w / scale), step.map((value) => value / length), means[0]];
}

// The chance of at most `heads` in `tosses` of a fair coin.
function binomialTail(heads, tosses) {
  let [logTerm, sum] = [-tosses * Math.LN2, 0];
  for (let k = 0; k <= heads; k++) {
    sum += Math.exp(logTerm);
    logTerm += Math.log((tosses - k) / (k + 1));
  }
  return Math.min(1, sum);
}

// `places` are 0 and 1 at the medians of the two groups.
function deepestWindow(places) {
  const counts = Array.from({ length: 49 }, (_, i) => {
    const centre = -0.1 + 0.025 * i;
    return places.reduce((n, place) => n + (Math.abs(place - centre) < VALLEY.window / 2), 0);
  });
  const windows = counts.map((floor, i) => ({
    floor,
    peak: Math.min(Math.max(...counts.slice(0, i + 1)), Math.max(...counts.slice(i))),
  }));
  const depth = ({ floor, peak }) => (floor + 0.5) / (peak + 0.5);
  const { floor, peak } = windows.reduce((a, b) => (depth(b) < depth(a) ? b : a));
  return { floor, peak, p: binomialTail(floor, floor + peak) };
}

function medianAndSpread(values) {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  const variance = values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length;
  return [Float64Array.from(values).sort()[values.length >> 1], Math.sqrt(variance)];
}

// Find the line on one half of the spots, and count the other half. Then swap them.
function valleyAlongLine(ends, { halves, toOwnMean }) {
  const inHalf = (half) => ends.map((spots) => spots.filter((spot) => halves[spot] === half));
  const split = [inHalf(0), inHalf(1)];
  if (split.flat().some((spots) => spots.length < VALLEY.minRows / 2)) return UNTESTED;
  const smaller = Math.min(ends[0].length, ends[1].length);
  const overlapping = { floor: smaller, peak: smaller, p: 1 };
  const [places, offLine] = [0, 1].map(() => new Float64Array(halves.length));
  const counted = [];
  for (const half of [0, 1]) {
    const line = discriminant(split[1 - half]);
    if (!line) return overlapping;
    const [weights, direction, start] = line;
    const [atStart, alongStart] = [dot(weights, start), dot(direction, start)];
    const spots = [...halves.keys()].filter((spot) => halves[spot] === half);
    for (const spot of spots) {
      const point = spotPoints[spot];
      places[spot] = dot(weights, point) - atStart;
      offLine[spot] = squaredDistance(point, start) - (dot(direction, point) - alongStart) ** 2;
    }
    const own = Float64Array.from(split[half].flat(), (spot) => offLine[spot]).sort();
    const radius = own[Math.floor(VALLEY.tube * own.length)] + 1e-9;
    for (const spot of spots) {
      if (offLine[spot] <= radius && offLine[spot] < toOwnMean[spot]) counted.push(places[spot]);
    }
  }
  const [[start, spreadA], [stop, spreadB]] = ends.map((spots) =>
    medianAndSpread(spots.map((spot) => places[spot])),
  );
  if (stop - start <= Math.min(spreadA, spreadB) / 2) return overlapping;
  return deepestWindow(counted.map((place) => (place - start) / (stop - start)));
}

// Other rows count if they are nearer to the line than to the mean of their own island. Without
// them, the gap between any two selections would be empty.
function valleyContext(sides) {
  const { rows } = data.valleys;
  const spotOf = placesIn(rows);
  const groups = new Map([0, 1].map((side) => [side, []]));
  for (const row of rowsWhere((row) => spotOf[row] >= 0, shuffledRows)) {
    const group = sides[row] < 2 ? sides[row] : 3 + (islands ?? labels).codes[row];
    if (!groups.has(group)) groups.set(group, []);
    groups.get(group).push(spotOf[row]);
  }
  const halves = new Uint8Array(rows.length);
  const toOwnMean = new Float64Array(rows.length);
  for (const [group, spots] of groups) {
    const mean = meanOf(spots);
    spots.forEach((spot, i) => {
      halves[spot] = i % 2;
      toOwnMean[spot] = group < 2 ? Infinity : squaredDistance(spotPoints[spot], mean);
    });
  }
  return { ends: [groups.get(0), groups.get(1)], halves, toOwnMean };
}

// The part of each group that is nearest to where neighbours in the data join them, if they do.
function nearestParts(ends, sides) {
  const { rows, limits } = data.valleys;
  const linksOf = (spot) =>
    neighborsOf(rows[spot]).filter((row) => sides[row] === 1 - sides[rows[spot]]).length;
  const seam = ends.flat().filter(linksOf);
  if (seam.reduce((sum, spot) => sum + linksOf(spot), 0) < limits.links) return null;
  const few = seam.filter((_, i) => i % Math.ceil(seam.length / VALLEY.seam) === 0);
  const toSeam = (spot) =>
    Math.min(...few.map((other) => squaredDistance(spotPoints[spot], spotPoints[other])));
  return ends.map((spots) =>
    spots
      .map((spot) => [toSeam(spot), spot])
      .sort((a, b) => a[0] - b[0])
      .slice(0, Math.ceil(VALLEY.nearShare * spots.length))
      .map(([, spot]) => spot),
  );
}

// A valley must show between the whole groups, and again between their nearest parts: the line
// between two long, curved groups misses the place where they meet.
function valleyBetween(sides) {
  const { limits } = data.valleys;
  const { ends, ...context } = valleyContext(sides);
  const tests = [valleyAlongLine(ends, context)];
  const parts = valleyRatio(tests[0]) < limits.valley && nearestParts(ends, sides);
  const near = parts && valleyAlongLine(parts, context);
  if (near && near !== UNTESTED) tests.push(near);
  const weakest = tests.reduce((a, b) => (valleyRatio(b) > valleyRatio(a) ? b : a));
  const [valley, p_value] = [valleyRatio(weakest), Math.max(...tests.map(({ p }) => p))];
  let verdict = "too few rows";
  if (valley < limits.valley && p_value < limits.p) verdict = "distinct";
  if (valley >= limits.valley && weakest.peak >= MIN_LEVEL_ROWS) verdict = "no gap";
  return { valley, p_value, verdict, sizes: ends.map((spots) => spots.length) };
}
