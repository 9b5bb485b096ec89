// The valley test: does the data thin out between two groups of rows? This follows
// groups/valleys.py function by function, and the reasons for each step are given there.

const level = (size) => ({ floor: size, peak: size, p: 1 });
const ratioOf = ({ floor, peak }) => (peak ? floor / peak : 1);
const dips = (valley) => ratioOf(valley) < TEST.MAX_DIP && valley.p < TEST.MAX_P_VALUE;
const isDistinct = (valley) => dips(valley) && ratioOf(valley) < TEST.MAX_VALLEY;

function verdictOf(valley) {
  if (dips(valley)) return isDistinct(valley) ? "distinct" : "shallow dip";
  const isLevel = ratioOf(valley) >= TEST.MAX_VALLEY && valley.peak >= TEST.MIN_LEVEL_ROWS;
  return isLevel ? "no gap" : "too few rows";
}

// `GapTest.between`, of sorted spots. It is null where that needs rows which the page lacks.
function gapBetween(a, b) {
  if (data.gaps.looksCloser && Math.min(a.length, b.length) < TEST.WANTED_ROWS) return null;
  const sample = testedSample();
  const valley = valleyBetween(sample, a, b);
  const isUnlinked = dips(valley) && total(crossingsOf(sample, a, b)) / 2 < TEST.MIN_LINKS;
  return isUnlinked && commonestCluster(a) === commonestCluster(b) ? level(valley.peak) : valley;
}

function commonestCluster(spots) {
  const counts = new Int32Array(data.gaps.clusters.length);
  for (const spot of spots) counts[data.gaps.clusters[spot]]++;
  return argmax(counts);
}

function valleyBetween(sample, first, second) {
  const [inFirst, inSecond] = [new Set(first), new Set(second)];
  const own = [first.filter((s) => !inSecond.has(s)), second.filter((s) => !inFirst.has(s))];
  if (own.some(({ length }) => length < TEST.MIN_ROWS)) return level(first.length - own[0].length);
  const [a, b] = own.sort((one, other) => one.length - other.length || one[0] - other[0]);
  const crossings = crossingsOf(sample, a, b);
  let seam = sample.spots.filter((spot) => crossings[spot]);
  if (!seam.length) return alongLine(sample, a, b);
  const traffic = seam.map((spot) => total(pick(crossings, [spot, ...sample.neighbors[spot]])));
  const centre = sample.smoothed[seam[argmax(traffic)]];
  let size = Math.max(a.length, TEST.MIN_PATCH);
  let ends = patches(sample, a, b, centre, size);
  let valley = alongLine(sample, ...ends);
  const smaller = Math.floor(TEST.CLOSER_SHARE * a.length);
  if (!isDistinct(valley) && smaller >= TEST.MIN_PATCH) {
    const closer = patches(sample, a, b, centre, smaller);
    const again = alongLine(sample, ...closer);
    if (isDistinct(again) && again.p < TEST.CLOSER_P_VALUE) {
      [valley, ends, size] = [again, closer, smaller];
    }
  }
  if (!dips(valley) || isSparseSeam(sample, seam, ends)) return valley;
  const [near, far] = [sample.neighbors[0].length >> 2, -1].map((rank) =>
    reachOf(sample, seam, rank),
  );
  const reach = far < TEST.FLAT_GROWTH * near ? far : 0;
  while (dips(valley) && size >= 2 * TEST.MIN_PART && isBent(sample, seam, ends, reach)) {
    size >>= 1;
    ends = [a, b].map((spots) => nearestSpots(sample, spots, centre, size));
    const inEnds = new Set(ends.flat());
    seam = seam.filter((spot) => inEnds.has(spot));
    valley = alongLine(sample, ...ends);
    valley.p = Math.min(1, (valley.p * sample.spots.length) / size);
  }
  return valley;
}

// For each spot, the number of its edges that run between the two groups.
function crossingsOf({ neighbors }, a, b) {
  const [sides, crossings] = [new Int8Array(neighbors.length), new Int32Array(neighbors.length)];
  for (const spot of a) sides[spot] = 1;
  for (const spot of b) sides[spot] = -1;
  for (const spot of [...a, ...b]) {
    for (const other of neighbors[spot]) {
      if (sides[other] !== -sides[spot]) continue;
      crossings[spot]++;
      crossings[other]++;
    }
  }
  return crossings;
}

// A compact part of each group, which starts at the seam and settles on its own centre.
function patches(sample, a, b, centre, size) {
  function patch(spots, count) {
    let part = nearestSpots(sample, spots, centre, count);
    for (let step = 0; step < 2; step++) {
      part = nearestSpots(sample, spots, meanOf(pick(sample.smoothed, part)), count);
    }
    return part;
  }
  return [patch(a, size), patch(b, Math.floor(TEST.PATCH_FACTOR * size))];
}

function nearestSpots({ smoothed, squares }, spots, centre, count) {
  if (count >= spots.length) return spots;
  const distances = spots.map((spot) => squares[spot] - 2 * dot(smoothed[spot], centre));
  const order = [...spots.keys()].sort((i, j) => distances[i] - distances[j]);
  return pick(spots, order.slice(0, count)).sort((a, b) => a - b);
}

// The usual distance from one of these spots to its neighbour of this rank. The farthest is -1.
const reachOf = ({ distances }, spots, rank) => median(spots.map((s) => distances[s].at(rank)));

function isSparseSeam(sample, seam, ends) {
  const usual = Math.max(...ends.map((end) => reachOf(sample, end, -1)));
  const distances = pick(sample.distances, seam).flat();
  const share = distances.filter((distance) => distance <= usual).length / distances.length;
  return share < TEST.SPARSE_SHARE - TEST.SPARSE_NOISE / Math.sqrt(seam.length);
}

function isBent({ smoothed }, seam, ends, reach) {
  const [start, stop] = ends.map((end) => meanOf(pick(smoothed, end)));
  const step = minus(stop, start);
  const length = norm(step);
  if (!seam.length || reach >= TEST.LONG * length) return false;
  const offsets = seam.map((spot) => minus(smoothed[spot], start));
  const squares = offsets.map((offset) => dot(offset, offset) - (dot(offset, step) / length) ** 2);
  return ascending(squares)[seam.length >> 2] >= (TEST.BENT * length) ** 2;
}

// Count every row that lies in a tube round the line, whatever its group.
function alongLine(sample, ...groups) {
  const smaller = Math.min(...groups.map(({ length }) => length));
  if (smaller < TEST.MIN_ROWS) return level(0);
  const [a, b] = groups.map((spots) => spots.slice(0, TEST.FITTED_ROWS));
  const line = new Line(pick(sample.points, a), pick(sample.points, b), TEST.MIN_SHRINKAGE);
  if (!line.step.some(Boolean)) return level(smaller);
  const ends = line.leftOutPlaces();
  const [[start, stop], spreads] = [ends.map(median), ends.map(deviation)];
  if (stop - start <= Math.min(...spreads) / 2) return level(smaller);
  const own = new Map([a, b].flatMap((spots, end) => spots.map((s, i) => [s, ends[end][i]])));
  const places = inTube(sample, a, b).map((s) => own.get(s) ?? line.place(sample.points[s]));
  const wanted = (TEST.WINDOW_IN_DEVIATIONS * Math.max(...spreads)) / (stop - start);
  return deepest(
    places.map((place) => (place - start) / (stop - start)),
    Math.min(Math.max(wanted, TEST.MIN_WINDOW), TEST.WINDOW),
  );
}

// Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting.
function inverted(matrix) {
  const rows = matrix.map((row, i) => Float64Array.of(...row, ...row.map((_, j) => i === j)));
  rows.forEach((pivot, i) => {
    for (const row of rows) if (row !== pivot) addTo(row, pivot, -row[i] / pivot[i]);
  });
  return rows.map((row, i) => row.slice(rows.length).map((value) => value / row[i]));
}

// The line from one group's mean to another's, and the inverse of their shrunken scatter.
class Line {
  constructor(a, b, minShrinkage) {
    const means = [a, b].map(meanOf);
    [this.start, this.step] = [means[0], minus(means[1], means[0])];
    this.residuals = [a, b].map((points, end) => points.map((point) => minus(point, means[end])));
    const nAxes = this.step.length;
    const scatter = Array.from(this.step, () => new Float64Array(nAxes));
    for (const residual of this.residuals.flat()) {
      scatter.forEach((row, i) => addTo(row, residual, residual[i]));
    }
    this.shrinkage = Math.min(Math.max(nAxes / (a.length + b.length), minShrinkage), 1);
    const ridge = (this.shrinkage * total(scatter.map((row, i) => row[i]))) / nAxes || 1;
    const shrunken = (row, i) =>
      row.map((sum, j) => (1 - this.shrinkage) * sum + ridge * (i === j));
    this.inverse = inverted(scatter.map(shrunken));
    this.weights = this.inverse.map((row) => dot(row, this.step));
    this.length = dot(this.step, this.weights);
  }

  // The squared length of a vector, in units of the groups' scatter.
  square(vector) {
    return this.inverse.reduce((sum, row, i) => sum + vector[i] * dot(row, vector), 0);
  }

  // Project on the linear discriminant, which puts the two means at 0 and 1.
  place(point) {
    return (dot(point, this.weights) - dot(this.start, this.weights)) / (this.length || 1);
  }

  // Place each row of the two groups by the discriminant of the others, in closed form.
  leftOutPlaces() {
    return this.residuals.map((residuals, end) => {
      const size = residuals.length;
      const [stretch, pull] = [size / (size - 1), (1 - 2 * end) / (size - 1)];
      const share = (1 - this.shrinkage) * stretch;
      return residuals.map((residual) => {
        const [along, leverage] = [dot(residual, this.weights), this.square(residual)];
        const gain = 1 / (1 - share * leverage);
        const change = gain * (share * along ** 2 + 2 * pull * along + pull ** 2 * leverage);
        const offset = stretch * gain * (along + pull * leverage);
        return end + offset / Math.max(this.length + change, Number.EPSILON);
      });
    });
  }

  distance(point) {
    return this.square(addTo(minus(point, this.start), this.step, -this.place(point)));
  }
}

function inTube({ spots, smoothed, squares }, a, b) {
  const line = new Line(pick(smoothed, a), pick(smoothed, b), TEST.TUBE_SHRINKAGE);

  function within(distances, share) {
    const radiusOf = (end) => ascending(pick(distances, end))[Math.floor(share * end.length)];
    const radius = Math.max(radiusOf(a), radiusOf(b));
    return distances.map((distance) => distance <= radius + 1e-9);
  }

  const [origin, length] = [dot(line.start, line.step), norm(line.step) || 1];
  const round = smoothed.map((point, spot) => {
    const along = (dot(point, line.step) - origin) / length;
    return squares[spot] - 2 * dot(point, line.start) - along ** 2;
  });
  const isNear = within(round, TEST.ROUND_TUBE_SHARE);
  const shaped = smoothed.map((point, spot) => (isNear[spot] ? line.distance(point) : Infinity));
  const isInside = within(shaped, TEST.TUBE_SHARE);
  return spots.filter((spot) => isNear[spot] && isInside[spot]);
}

// The chance of at most `heads` in `tosses` of a fair coin.
function binomialTail(heads, tosses) {
  let [logTerm, sum] = [-tosses * Math.LN2, 0];
  for (let k = 0; k <= heads; k++) {
    sum += Math.exp(logTerm);
    logTerm += Math.log((tosses - k) / (k + 1));
  }
  return sum;
}

// `places` are 0 and 1 at the medians of the two groups.
function deepest(places, width) {
  const nSteps = Math.floor(TEST.STEPS_PER_WINDOW * (0.5 / width + TEST.OVERHANG));
  const counts = Array.from({ length: 2 * nSteps + 1 }, (_, i) => {
    const centre = 0.5 + ((i - nSteps) * width) / TEST.STEPS_PER_WINDOW;
    const [low, high] = [centre - width / 2, centre + width / 2];
    return places.reduce((n, place) => n + (low <= place && place < high), 0);
  });
  const windows = counts.map((floor, i) => ({
    floor,
    peak: Math.min(Math.max(...counts.slice(0, i + 1)), Math.max(...counts.slice(i))),
  }));
  const depth = ({ floor, peak }) => (floor + 0.5) / (peak + 0.5);
  const { floor, peak } = windows.reduce((a, b) => (depth(b) < depth(a) ? b : a));
  return { floor, peak, p: Math.min(1, (binomialTail(floor, floor + peak) * TEST.WINDOW) / width) };
}
