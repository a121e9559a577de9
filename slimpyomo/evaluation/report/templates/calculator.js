"use strict";
const model = JSON.parse(document.getElementById("model").textContent);
const form = document.querySelector("#calculator form");
const inputs = Array.from({ length: model.items }, (_, place) => document.getElementById(`item-${place}`));
const percent = (risk) => (risk < 0.001 ? "<0.1%" : risk > 0.999 ? ">99.9%" : `${(100 * risk).toFixed(1)}%`);
const chance = (score) => 1 / (1 + Math.exp(-model.scale * score));

function write(id, text) {
  const output = document.getElementById(id);
  if (output) output.textContent = text;
}

// Lines of one column go together: ticking "age >= 60" ticks "age >= 40". Move to the nearest possible pattern.
function keepPossible(changed) {
  for (const { places, patterns } of model.columns) {
    const ticks = places.map((place) => inputs[place].checked);
    const at = places.indexOf(changed);
    const distance = (pattern) => pattern.filter((tick, k) => tick !== ticks[k]).length;
    const [nearest] = patterns.filter((pattern) => pattern[at] === ticks[at]).sort((a, b) => distance(a) - distance(b));
    if (nearest) places.forEach((place, k) => { inputs[place].checked = nearest[k]; });
  }
}

function applyRules() {
  const isDnf = model.kind === "dnf";
  const deciding = model.rules.filter(({ conditions }) =>
    conditions.every(([place, holds]) => (inputs[place].checked === holds) === isDnf));
  const otherwise = isDnf ? "No rule holds." : "Every rule holds.";
  write("prediction", model.labels[Number(deciding.length > 0 === isDnf)]);
  write("remark", deciding.map(({ text }) => `${isDnf ? "Holds" : "Fails"}: ${text}.`).join(" ") || otherwise);
}

// A row stays in play by coming through a period, or by going beyond a grade.
function writeStages(total) {
  const isSurvival = model.kind === "survival";
  let inPlay = 1;
  [...model.intercepts, -Infinity].forEach((intercept, k) => {
    const leaving = inPlay * chance(isSurvival ? total + intercept : -total - intercept);
    inPlay -= leaving;
    write(`stage-${k}`, percent(isSurvival ? 1 - inPlay : leaving));
  });
}

function addPoints() {
  const values = inputs.map((input) => (input.type === "checkbox" ? Number(input.checked) : input.valueAsNumber));
  const total = values.reduce((sum, value, place) => sum + model.points[place] * value, 0);
  if (!Number.isFinite(total)) {
    form.querySelectorAll("dd output").forEach(({ id }) => write(id, ""));
    write("remark", "Enter a number for every item that asks for one.");
    return;
  }
  const rounded = Number(total.toFixed(10));
  const band = model.bands.find(({ low, high }) => low - 1e-9 <= total && total <= high + 1e-9);
  write("total", String(rounded));
  if (model.intercepts) writeStages(total);
  if (model.credit) write("score", (model.credit[0] + model.credit[1] * total).toFixed(1));
  write("risk", percent(chance(total + model.intercept)));
  write("decision", total > model.boundary ? "Flag" : "No flag");
  write("prediction", model.labels[Number(total > model.boundary)]);
  write("remark", band ? band.remark : model.bands.length ? "No training row had this total." : "");
}

function update(changed) {
  keepPossible(changed);
  (model.rules ? applyRules : addPoints)();
}

form.addEventListener("input", (event) => update(inputs.indexOf(event.target)));
form.addEventListener("reset", () => setTimeout(update));
form.addEventListener("submit", (event) => event.preventDefault());
update();
