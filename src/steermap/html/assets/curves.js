// Indicators against the neighbourhood size k.

const CHART = { width: 360, height: 170, left: 42, right: 350, top: 8, bottom: 148 };

// About four round values that cover a range.
function roundTicks(low, high) {
  const rough = (high - low || 0.1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.999 * rough);
  const first = Math.floor(low / step + 1e-6);
  const length = Math.max(2, Math.ceil(high / step - 1e-6) - first + 1);
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(6)));
}

function chartAxes(series) {
  const values = series.flatMap(({ low, high }) => [...low, ...high]).filter(Number.isFinite);
  const ticks = values.length ? roundTicks(Math.min(...values), Math.max(...values)) : [0, 1];
  const largest = Math.max(2, ...series.map(({ k }) => k.at(-1)));
  const { left, right, top, bottom } = CHART;
  const xOf = (k) => left + ((right - left) * Math.log(k)) / Math.log(largest);
  const yOf = (value) => bottom - ((bottom - top) * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
  const sizes = largest < 30 ? [1, 2, 5, 10, 20] : [1, 10, 100, 1e3, 1e4, 1e5, 1e6];
  const grid = [
    ...ticks.flatMap((tick) => [
      svg("path", { d: `M${left} ${yOf(tick)}H${right}`, stroke: LINE }),
      svg("text", { x: left - 5, y: yOf(tick) + 4, "text-anchor": "end" }, tick),
    ]),
    ...sizes
      .filter((k) => k <= largest)
      .flatMap((k) => [
        svg("path", { d: `M${xOf(k)} ${top}V${bottom}`, stroke: LINE }),
        svg("text", { x: xOf(k), y: bottom + 16, "text-anchor": "middle" }, count(k)),
      ]),
  ];
  return { xOf, yOf, grid };
}

function seriesMarks({ color, k, low, median, high, mark }, { xOf, yOf }) {
  const along = (line) =>
    Array.from(line, (value, i) => [xOf(k[i]), yOf(value)]).filter(([, y]) => Number.isFinite(y));
  const band = [...along(low), ...along(high).reverse()];
  return present(
    svg("polygon", { points: band.join(" "), fill: color, opacity: 0.19 }),
    svg("polyline", {
      points: along(median).join(" "),
      fill: "none",
      stroke: color,
      "stroke-width": 2,
    }),
    mark &&
      svg("circle", { cx: xOf(mark[0]), cy: yOf(mark[1]), r: 4, fill: color, stroke: "white" }),
  );
}

function curveReading(series, x, xOf) {
  const miss = (k) => Math.abs(xOf(k) - x);
  const nearest = ({ k }) =>
    k.reduce((best, each, i) => (miss(each) < miss(k[best]) ? i : best), 0);
  const values = series.map((line) => `${line.name} ${line.median[nearest(line)].toFixed(3)}`);
  return `k = ${count(series[0].k[nearest(series[0])])}: ${values.join(", ")}`;
}

function startCurves() {
  document.querySelectorAll(".curve").forEach((holder, index) => {
    const series = data.curves[index];
    const axes = chartAxes(series);
    const style = { viewBox: `0 0 ${CHART.width} ${CHART.height}`, "font-size": 11, fill: MUTED };
    const chart = svg(
      "svg",
      style,
      ...axes.grid,
      ...series.flatMap((line) => seriesMarks(line, axes)),
    );
    const reading = hint();
    chart.onpointerleave = () => (reading.textContent = "");
    chart.onpointermove = ({ clientX }) => {
      const { left, width } = chart.getBoundingClientRect();
      reading.textContent = curveReading(
        series,
        ((clientX - left) * CHART.width) / width,
        axes.xOf,
      );
    };
    holder.append(chart, reading);
  });
}
