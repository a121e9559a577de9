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

const passes = {
  ">=": (x, [edge]) => x >= Number(edge),
  ">": (x, [edge]) => x > Number(edge),
  "<=": (x, [edge]) => x <= Number(edge),
  "<": (x, [edge]) => x < Number(edge),
  "=": (x, values) => values.some((value) => x === Number(value)),
  in: (x, values) => passes["="](x, values),
  "not in": (x, values) => !passes["="](x, values),
  present: () => true,
  missing: () => false,
};

// Returns the points and the bin of one input, or nothing if it has no answer that the card can take.
function answerOf(input) {
  const { lines, bins, takesValues, perUnit } = model.columns[input.dataset.column];
  const text = input.value.trim().toLowerCase();
  const number = takesValues && /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/.test(text) ? Number(text) : NaN;
  const fits = (kind) => bins.find((bin) => bin.kind === kind && bin.tests.every(([test, values]) => passes[test](number, values)));
  let bin;
  if (!takesValues) bin = bins[input.value];
  else if (Number.isFinite(number)) bin = fits("special") ?? fits("value") ?? (bins.length ? undefined : { points: 0 });
  else if (!perUnit) bin = bins.find(({ label }) => [text, `code ${text}`].includes(label.trim().toLowerCase()));
  return bin && { ...bin, lines, points: bin.points + (perUnit ? perUnit * number : 0) };
}

function addPoints(answers) {
  const total = answers.reduce((sum, { points }) => sum + points, 0);
  const band = model.bands.find(({ low, high }) => low - 1e-9 <= total && total <= high + 1e-9);
  return [total, band ? band.remark : model.bands.length ? "No training row had this total." : ""];
}

// The total of a rule set is the number of its rules that hold.
function applyRules(answers) {
  const isMet = new Map(answers.flatMap(({ lines, met }) => lines.map((line, k) => [line, met[k]])));
  const deciding = model.rules.filter(([, conditions]) =>
    conditions.every(([line, holds]) => (isMet.get(line) === holds) === model.isDnf));
  const remark = deciding.map(([text]) => `${model.isDnf ? "Holds" : "Fails"}: ${text}.`).join(" ");
  if (model.isDnf) return [deciding.length, remark || "No rule holds."];
  return [model.rules.length - deciding.length, remark || "Every rule holds."];
}

function update() {
  const inputs = [...form.querySelectorAll("[data-column]")];
  const answers = inputs.map(answerOf);
  inputs.forEach((input, k) => {
    input.setAttribute("aria-invalid", String(!answers[k] && input.value.trim() !== ""));
    write(`points-${k}`, answers[k] && !model.rules ? String(Number(answers[k].points.toFixed(10))) : "");
  });
  if (answers.includes(undefined)) {
    form.querySelectorAll("dd output").forEach(({ id }) => write(id, ""));
    const isUnread = form.querySelector("[aria-invalid=true]");
    write("remark", isUnread ? "Type a number, with a point for its decimals, or choose a bin." : "Answer every item.");
    return;
  }
  const [total, remark] = model.rules ? applyRules(answers) : addPoints(answers);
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
