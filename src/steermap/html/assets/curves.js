// Indicators against the neighbourhood size k.

function curveTraces({ name, color, k, low, median, high, mark }) {
  const line = { x: k, mode: "lines", hoverinfo: "skip" };
  const edge = { ...line, line: { width: 0 } };
  // Plotly reads tags in a name, and a method may be called anything.
  const hover = {
    name: name.replaceAll("&", "&amp;").replaceAll("<", "&lt;"),
    hoverinfo: "x+y+name",
  };
  const traces = [
    { ...edge, y: low },
    { ...edge, y: high, fill: "tonexty", fillcolor: `${color}30` },
    { ...line, y: median, line: { color, width: 2 }, ...hover },
  ];
  if (mark) {
    const marker = { color, size: 8, line: { color: "white", width: 1.5 } };
    traces.push({ x: [mark[0]], y: [mark[1]], mode: "markers", hoverinfo: "skip", marker });
  }
  return traces;
}

function startCurves() {
  const axis = () => ({ fixedrange: true, gridcolor: "#eceef1", zerolinecolor: "#c4c7cc" });
  document.querySelectorAll(".curve").forEach((plot, index) => {
    const series = data.curves[index];
    const tickvals = series[0].k.at(-1) < 30 ? [1, 2, 5, 10, 20] : [1, 10, 100, 1e3, 1e4, 1e5, 1e6];
    const layout = {
      height: 170,
      margin: { l: 40, r: 10, t: 6, b: 22 },
      font: { family: getComputedStyle(plot).fontFamily, size: 11, color: "#5c6675" },
      showlegend: false,
      hovermode: "x unified",
      xaxis: { ...axis(), type: "log", tickvals, tickformat: ",d" },
      yaxis: { ...axis(), nticks: 5, hoverformat: ".3f" },
    };
    Plotly.newPlot(plot, series.flatMap(curveTraces), layout, {
      displayModeBar: false,
      responsive: true,
    });
  });
}
