// The points, painted straight into an image's pixels. That is fast enough for a million, and
// unlike WebGL it works in every browser, in any number of notebook cells, and on paper.

const DIMMED = "#e4e6ea";
const DOT_OPACITY = 0.85;

// The colours in use, and functions from a row to its colour's number and to its layer.
function paintScheme(chosen) {
  const { coloring, selection } = state;
  if (showsSides()) {
    const sides = sidesOfRows();
    const colors = [SIDE_COLORS[0], selection ? SIDE_COLORS[1] : data.colors.grey, DIMMED];
    return { colors, colorOf: (row) => sides[row], layerOf: (row) => 2 - sides[row] };
  }
  let [colors, stepOf] = [[data.colors.palette[0]], () => 0];
  if (coloring?.levels) {
    colors = coloring.levels.map((_, code) => levelColor(coloring, code));
    stepOf = (row) => coloring.codes[row];
  } else if (coloring) {
    [colors, stepOf] = [rampOf(coloring), rampSteps(coloring)];
  }
  const colorOf = (row) => ((chosen ? !chosen[row] : isDropped(row)) ? 0 : stepOf(row) + 2);
  // Dropped rows and those that are not selected lie lowest,
  // then those without a value, then zeros of a gene.
  const layerOf = (_row, color) => Math.min(color, coloring?.zerosBeneath ? 3 : 2);
  return { colors: [DIMMED, chosen ? MUTED : data.colors.grey, ...colors], colorOf, layerOf };
}

// The rows from the lowest to the topmost, and the number of each one's colour.
function paintOrder() {
  const groups = present(state.pinned, state.selection).map(({ rows }) => maskOf(rows));
  const chosen = groups[0]?.map((isHeld, row) => isHeld | groups.at(-1)[row]) ?? passingMask();
  const { colors, colorOf, layerOf } = paintScheme(chosen);
  const [byRow, layers, starts] = [new Int32Array(nRows), new Uint8Array(nRows), [0, 0, 0, 0, 0]];
  for (let row = 0; row < nRows; row++) {
    byRow[row] = colorOf(row);
    layers[row] = layerOf(row, byRow[row]);
    starts[layers[row] + 1]++;
  }
  for (let layer = 1; layer < starts.length; layer++) starts[layer] += starts[layer - 1];
  const [rows, shades] = [new Int32Array(nRows), new Int32Array(nRows)];
  for (let i = 0; i < nRows; i++) {
    const row = shuffledRows[i];
    const at = starts[layers[row]]++;
    rows[at] = row;
    shades[at] = byRow[row];
  }
  // A few selected rows among many are drawn larger, or they would not be found.
  const nChosen = state.pinned ? 0 : (state.selection?.rows.length ?? 0);
  return { rows, shades, colors, chosen, nRaised: nChosen < nRows / 20 ? nChosen : 0 };
}

function dotRadius({ width, height, view }, size = nRows) {
  const spacing = Math.sqrt((width * height * Math.max(1, view.zoom)) / size);
  return Math.min(4.5, Math.max(0.5, 0.15 * spacing, Math.min(1.3, 0.35 * spacing)));
}

function radiusAt(panel, { nRaised }, place) {
  const radius = dotRadius(panel);
  return place < nRows - nRaised
    ? radius
    : Math.max(radius, Math.min(3, dotRadius(panel, nRaised)));
}

// The pixels of a dot, as offsets from its centre, and how much of each it covers, out of 256.
function stampOf(radius, stride) {
  const [offsets, weights, reach] = [[], [], Math.ceil(radius - 0.5)];
  for (let down = -reach; down <= reach; down++) {
    for (let across = -reach; across <= reach; across++) {
      const cover = Math.min(1, radius + 0.5 - Math.hypot(across, down));
      if (cover <= 0) continue;
      offsets.push(down * stride + across);
      weights.push(Math.round(256 * DOT_OPACITY * cover));
    }
  }
  return { offsets: Int32Array.from(offsets), weights: Int32Array.from(weights) };
}

// As ImageData holds it: red in the lowest byte.
const asPixel = (hex) => parseInt(hex.slice(5, 7) + hex.slice(3, 5) + hex.slice(1, 3), 16);

function paintPanel(context, panel, order, ratio) {
  // Dots at the edge spill into a margin, which saves a test for each pixel.
  const reach = Math.ceil(5 * ratio);
  const [width, height] = [panel.width, panel.height].map((side) => Math.round(side * ratio));
  const image = new ImageData(width + 4 * reach, height + 4 * reach);
  const [pixels, stride] = [new Int32Array(image.data.buffer).fill(-1), image.width];
  const [{ x, y }, { part, partOfRow }, { rows, shades }] = [panel.map, panel, order];
  const [scale, paints] = [panel.scale * ratio, Int32Array.from(order.colors, asPixel)];
  const x0 = (panel.x0 - panel.left) * ratio + 2 * reach;
  const y0 = (panel.y0 - panel.top) * ratio + 2 * reach;
  const [right, bottom] = [image.width - reach, image.height - reach];

  function paint(start, stop) {
    const { offsets, weights } = stampOf(ratio * radiusAt(panel, order, start), stride);
    for (let i = start; i < stop; i++) {
      if (partOfRow && partOfRow[rows[i]] !== part) continue;
      const across = x0 + scale * x[rows[i]];
      const down = y0 - scale * y[rows[i]];
      if (!(across >= reach && across < right && down >= reach && down < bottom)) continue;
      const centre = (down | 0) * stride + (across | 0);
      // Red and blue are blended in one multiplication, as a byte lies free between them.
      const redBlue = paints[shades[i]] & 0xff00ff;
      const green = paints[shades[i]] & 0xff00;
      for (let j = 0; j < offsets.length; j++) {
        const old = pixels[centre + offsets[j]];
        const weight = weights[j];
        const outer = Math.imul(redBlue, weight) + Math.imul(old & 0xff00ff, 256 - weight);
        const inner = green * weight + (old & 0xff00) * (256 - weight);
        pixels[centre + offsets[j]] =
          0xff000000 | ((outer >> 8) & 0xff00ff) | ((inner >> 8) & 0xff00);
      }
    }
  }

  paint(0, nRows - order.nRaised);
  paint(nRows - order.nRaised, nRows);
  const [left, top] = [panel.left, panel.top].map((at) => Math.round(at * ratio) - 2 * reach);
  context.putImageData(image, left, top, 2 * reach, 2 * reach, width, height);
}

// `ratio` is the number of the canvas's pixels to one of the layout's.
function paintDots(canvas, { width, height, panels }, order, ratio) {
  Object.assign(canvas, { width: Math.round(width * ratio), height: Math.round(height * ratio) });
  const context = canvas.getContext("2d");
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  for (const panel of panels) paintPanel(context, panel, order, ratio);
  return canvas;
}
