"use strict";
const grid = document.getElementById("near-equal");

function showBestLeft() {
  const struck = [...grid.querySelectorAll("input:checked")].map(({ value }) => value);
  const cards = [...grid.querySelectorAll("[data-columns]")];
  const left = cards.filter(({ dataset }) => !dataset.columns.split(" ").some((column) => struck.includes(column)));
  const [best] = left.sort((one, other) => one.dataset.objective - other.dataset.objective);
  for (const cell of grid.querySelectorAll("[data-card]")) {
    cell.classList.toggle("out", !left.includes(cards[cell.dataset.card]));
    cell.classList.toggle("best", struck.length > 0 && cards[cell.dataset.card] === best);
  }
  for (const card of cards) card.hidden = !struck.length || card !== best;
  document.getElementById("none-left").hidden = Boolean(best);
}

grid.addEventListener("change", showBestLeft);
showBestLeft();
