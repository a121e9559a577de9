"use strict";
const model = JSON.parse(document.getElementById("model").textContent);
const form = document.querySelector("#calculator form");
const inputs = model.points.map((_, place) => document.getElementById(`item-${place}`));
const percent = (share) => `${(100 * share).toFixed(1)}%`;

function write(id, text) {
  const output = document.getElementById(id);
  if (output) output.textContent = text;
}

// Lines of one column go together: ticking "age >= 60" ticks "age >= 40". Move to the nearest possible pattern.
function keepPossible(changed) {
  const column = model.columns.find(({ places }) => places.includes(changed));
  if (!column) return;
  const ticks = column.places.map((place) => inputs[place].checked);
  const at = column.places.indexOf(changed);
  const distance = (pattern) => pattern.filter((tick, k) => tick !== ticks[k]).length;
  const [nearest] = column.patterns.filter((pattern) => pattern[at] === ticks[at]).sort((a, b) => distance(a) - distance(b));
  if (nearest) column.places.forEach((place, k) => { inputs[place].checked = nearest[k]; });
}

function update() {
  const values = inputs.map((input) => (input.type === "checkbox" ? Number(input.checked) : input.valueAsNumber));
  const total = values.reduce((sum, value, place) => sum + model.points[place] * value, 0);
  if (!Number.isFinite(total)) {
    ["total", "risk", "prediction"].forEach((id) => write(id, ""));
    write("remark", "Enter a number for every item that asks for one.");
    return;
  }
  const rounded = Number(total.toFixed(10));
  const band = model.bands.find(({ low, high }) => low - 1e-9 <= total && total <= high + 1e-9);
  write("total", String(rounded));
  write("risk", percent(1 / (1 + Math.exp(-model.scale * (total + model.intercept)))));
  write("prediction", model.labels[Number(total + model.intercept > 0)]);
  write("remark", band ? band.remark : model.bands.length ? "No training row had this total." : "");
}

form.addEventListener("input", (event) => {
  keepPossible(inputs.indexOf(event.target));
  update();
});
form.addEventListener("reset", () => setTimeout(update));
form.addEventListener("submit", (event) => event.preventDefault());
update();
