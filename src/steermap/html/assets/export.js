// The dialog that saves the figure as PNG, SVG or PDF; and the figure on a printed page.

const asMarkup = (picture) => new XMLSerializer().serializeToString(picture).toWellFormed();
const SETTINGS = ["title", "width", "height", "type"].map((name) => byId(`figure-${name}`));
const sheetRule = document.head.appendChild(element("style"));

// A palette's name, or colours as CSS writes them. It is undefined if the text is neither.
function paletteOf(typed) {
  if (!typed) return null;
  if (Object.hasOwn(data.colors.others, typed)) return data.colors.others[typed];
  const colors = typed.split(",").map((color) => {
    ruler.fillStyle = "transparent";
    ruler.fillStyle = color.trim();
    return ruler.fillStyle;
  });
  return colors.every((color) => color.startsWith("#")) ? colors : undefined;
}

function drawPreview() {
  const palette = paletteOf(byId("figure-palette").value.trim());
  if (palette !== undefined) update({ palette });
  const invalid = SETTINGS.find((box) => !box.checkValidity());
  const [title, ...numbers] = SETTINGS.map(({ value }) => value.trim());
  const [width, height, type] = numbers.map(Number);
  const picture = !invalid && composeFigure({ title, width, height, type });
  byId("figure-status").textContent = present(
    palette === undefined && "A palette is a name from the list, or colours such as teal, #e69f00.",
    invalid && `${invalid.parentElement.textContent.trim()}: ${invalid.validationMessage}`,
    picture === null && "The title and the key leave no room for the map. Make the figure larger.",
  ).join(" ");
  byId("preview").replaceChildren(...present(picture));
  for (const format of ["png", "svg", "pdf"]) byId(`save-${format}`).disabled = !picture;
}

async function savePng(picture) {
  const image = element("img", {
    src: `data:image/svg+xml,${encodeURIComponent(asMarkup(picture))}`,
  });
  await image.decode();
  const { width, height } = picture.viewBox.baseVal;
  const [across, down] = [width, height].map((side) => Math.round(FIGURE.ratio * side));
  const canvas = element("canvas", { width: across, height: down });
  canvas.getContext("2d").drawImage(image, 0, 0, across, down);
  canvas.toBlob((blob) => downloadFile("map.png", blob));
}

// The browser writes the PDF, on a sheet of the figure's size, so text stays text in any script.
function savePdf(picture) {
  const size = ["width", "height"].map((side) => picture.getAttribute(side)).join(" ");
  sheetRule.textContent = `@page { size: ${size}; margin: 0 }`;
  document.body.classList.add("figure-only");
  byId("printed").replaceChildren(picture);
  byId("figure").close();
  window.print();
}

function listenToPrinting() {
  let folded = [];
  window.addEventListener("beforeprint", () => {
    if (sheetRule.textContent) return;
    const settings = { title: document.title, width: 190, height: 0, type: 8 };
    byId("printed").replaceChildren(composeFigure(settings, wholeView));
    folded = [...document.querySelectorAll("main > details:not([open])")];
    for (const section of folded) section.open = true;
  });
  window.addEventListener("afterprint", () => {
    for (const section of folded.splice(0)) section.open = false;
    sheetRule.textContent = "";
    document.body.classList.remove("figure-only");
  });
}

function startFigures() {
  const previewed = () => byId("preview").firstChild;
  offer("figure-palettes", Object.keys(data.colors.others));
  byId("figure-open").onclick = () => {
    byId("printed").replaceChildren(); // Its ids are those of the preview.
    byId("figure").showModal();
    drawPreview();
  };
  byId("figure").onchange = drawPreview;
  byId("figure").onclose = () => byId("preview").replaceChildren();
  byId("figure-close").onclick = () => byId("figure").close();
  byId("save-png").onclick = () => savePng(previewed());
  byId("save-pdf").onclick = () => savePdf(previewed());
  byId("save-svg").onclick = () =>
    downloadFile("map.svg", new Blob([asMarkup(previewed())], { type: "image/svg+xml" }));
  listenToPrinting();
}
