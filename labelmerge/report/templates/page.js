"use strict";

/** The value that the `data` macro embedded. */
function pageData(id) {
  return JSON.parse(document.getElementById(id).textContent);
}

/** Users' text for a chart. Plotly reads tags in every label, and `%{...}` in hover templates. */
function chartText(text) {
  return String(text).replace(/[&<>%$]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Draws or redraws a chart in the page's style. Pass every name in it through `chartText`. */
function chart(id, traces, layout = {}) {
  const style = getComputedStyle(document.body);
  const axis = { automargin: true, fixedrange: true, gridcolor: style.getPropertyValue("--line"), zeroline: false };
  const template = {
    layout: {
      font: { family: style.fontFamily, size: 12, color: style.color },
      margin: { l: 8, r: 8, t: 8, b: 8 },
      xaxis: axis,
      yaxis: axis,
    },
  };
  document.getElementById(id).style.height = `${layout.height ?? 420}px`;
  return Plotly.react(id, traces, { template, ...layout }, { displayModeBar: false, responsive: true });
}

function sortTable(heading) {
  const body = heading.closest("table").tBodies[0];
  const numeric = heading.classList.contains("number");
  const was = heading.getAttribute("aria-sort");
  const sign = (was ? was === "descending" : !numeric) ? 1 : -1;
  const keyed = Array.from(body.rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: cell.dataset.value ?? cell.textContent.trim() };
  });
  const compare = numeric ? (a, b) => a - b : new Intl.Collator(undefined, { numeric: true }).compare;
  keyed.sort((a, b) => (a.key === "") - (b.key === "") || sign * compare(a.key, b.key));
  for (const { row } of keyed) body.append(row);
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

document.addEventListener("click", (event) => {
  const heading = event.target.closest("table.sortable thead th");
  if (heading) sortTable(heading);
});
