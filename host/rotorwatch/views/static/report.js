// Draws each .chart from the JSON beside it.
"use strict";

const PRINT_WIDTH_PX = 680;
// The mode bar stays off: it covers the marks, and one of its buttons uploads the chart.
const CONFIG = {
  displayModeBar: false,
  showTips: false,
  responsive: true,
  doubleClick: "reset",
  showAxisDragHandles: false,
};
const drawn = [];

async function draw(chart) {
  const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
  // Under a finger, dragging has to scroll the page.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  drawn.push(chart);
  await Plotly.newPlot(chart, data, layout, CONFIG);
  if (chart.dataset.axis) chart.on("plotly_relayout", () => zoomAlike(chart));
}

function zoomAlike(leader) {
  const range = leader.layout.xaxis.range;
  for (const chart of drawn) {
    const differs = String(chart.layout.xaxis.range) !== String(range);
    if (differs && chart.dataset.axis === leader.dataset.axis) {
      // Unlike relayout, update sends no plotly_relayout back.
      Plotly.update(chart, {}, { "xaxis.range": [...range] });
    }
  }
}

function drawUnfolded() {
  const charts = [...document.querySelectorAll(".chart")];
  const due = charts.filter((c) => !drawn.includes(c) && !c.closest("details:not([open])"));
  return Promise.all(due.map(draw));
}

function setWidths(width) {
  for (const chart of drawn) Plotly.relayout(chart, { width, autosize: width === null });
}

document.addEventListener("toggle", drawUnfolded, true);
addEventListener("beforeprint", () => setWidths(PRINT_WIDTH_PX));
addEventListener("afterprint", () => setWidths(null));
drawUnfolded().then(() => document.body.classList.add("drawn"));
