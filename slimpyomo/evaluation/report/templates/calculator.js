"use strict";
const model = JSON.parse(document.getElementById("model").textContent);
const form = document.querySelector("#calculator form");
const percent = (risk) => (risk < 0.001 ? "<0.1%" : risk > 0.999 ? ">99.9%" : `${(100 * risk).toFixed(1)}%`);

// The card's formulas, by their names in Python.
const formulas = {
  Logistic: (total, scale, intercept) => 1 / (1 + Math.exp(-scale * (total + intercept))),
  Linear: (total, atZero, perPoint) => atZero + perPoint * total,
  OneLess: (total, other) => 1 - evaluate(other, total),
  Product: (total, factors) => factors.reduce((product, factor) => product * evaluate(factor, total), 1),
  Steps: (total, edges, labels, strictly) => labels[edges.filter((edge) => (strictly ? total > edge : total >= edge)).length],
};
const evaluate = ([name, ...terms], total) => formulas[name](total, ...terms);

const credit = (score, [, , perPoint]) => score.toFixed(perPoint === -1 && Number.isInteger(score) ? 0 : 1);

function write(id, text) {
  document.getElementById(id).textContent = text;
}

function chosenBins() {
  return [...form.querySelectorAll("select")].map((select) => {
    const { lines, bins } = model.columns[select.dataset.column];
    const [points, met] = bins[select.value];
    return { lines, points, met };
  });
}

function addPoints() {
  const ofNumbers = [...form.querySelectorAll("input")].map((input) => input.dataset.points * input.valueAsNumber);
  const total = [...chosenBins().map(({ points }) => points), ...ofNumbers].reduce((sum, points) => sum + points, 0);
  const band = model.bands.find(({ low, high }) => low - 1e-9 <= total && total <= high + 1e-9);
  return [total, band ? band.remark : model.bands.length ? "No training row had this total." : ""];
}

// The total of a rule set is the number of its rules that hold.
function applyRules() {
  const isMet = new Map(chosenBins().flatMap(({ lines, met }) => lines.map((line, k) => [line, met[k]])));
  const deciding = model.rules.filter(([, conditions]) =>
    conditions.every(([line, holds]) => (isMet.get(line) === holds) === model.isDnf));
  const remark = deciding.map(([text]) => `${model.isDnf ? "Holds" : "Fails"}: ${text}.`).join(" ");
  if (model.isDnf) return [deciding.length, remark || "No rule holds."];
  return [model.rules.length - deciding.length, remark || "Every rule holds."];
}

function update() {
  if (!form.checkValidity()) {
    form.querySelectorAll("dd output").forEach(({ id }) => write(id, ""));
    write("remark", "Answer every item.");
    return;
  }
  const [total, remark] = model.rules ? applyRules() : addPoints();
  write("total", String(Number(total.toFixed(10))));
  write("remark", remark);
  for (const [id, formula] of Object.entries(model.outputs)) {
    const value = evaluate(formula, total);
    write(id, formula[0] === "Steps" ? value : formula[0] === "Linear" ? credit(value, formula) : percent(value));
  }
}

form.addEventListener("input", update);
form.addEventListener("reset", () => setTimeout(update));
form.addEventListener("submit", (event) => event.preventDefault());
update();
