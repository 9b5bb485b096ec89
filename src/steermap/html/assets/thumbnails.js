// Pictures of rows, each a tile of one of the sheets that thumbnails.py made.

const GALLERY_SIZE = 60;
const tileOf = new Map(Array.from(data.images?.rows ?? [], (row, tile) => [row - 1, tile]));
const styledSheets = new Set();

function thumbnail(row, size) {
  if (!tileOf.has(row)) return null;
  const { sheets, across, side } = data.images;
  const [sheet, tile] = [Math.floor(tileOf.get(row) / across ** 2), tileOf.get(row) % across ** 2];
  // One rule for each sheet, so that the browser decodes it once, and only if it is needed.
  if (!styledSheets.has(sheet)) {
    styledSheets.add(sheet);
    const rule = `.sheet-${sheet} { background-image: url("${sheets[sheet]}") }`;
    document.head.append(element("style", {}, rule));
  }
  const style = {
    width: `${size}px`,
    height: `${size}px`,
    backgroundSize: `${across * size}px`,
    backgroundPosition: `${-(tile % across) * size}px ${-Math.floor(tile / across) * size}px`,
    imageRendering: size > side ? "pixelated" : "",
  };
  const className = `thumbnail sheet-${sheet}`;
  return element("span", { className, style, role: "img", ariaLabel: `Picture of ${idOf(row)}` });
}

function gallery(rows) {
  const pictured = rowsWhere((row) => tileOf.has(row), rows).slice(0, GALLERY_SIZE);
  return Array.from(pictured, (row) =>
    element("button", { title: idOf(row), onclick: () => focusOn(row) }, thumbnail(row, 56)),
  );
}
