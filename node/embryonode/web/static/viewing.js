// The Worklist, Cohort and Embryo pages: keys, and staying current.

import { startViewer } from "./viewing/viewer.js";

const now = document.getElementById("now");
const keys = { "/": () => document.getElementById("search")?.select(), j: () => stepRows(1), k: () => stepRows(-1) };

function stepRows(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  rows[Math.max(rows.indexOf(document.activeElement) + step, 0)]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const { target, key } = event;
  if (target.matches("input:not(#scrub), select, textarea")) {
    if (key === "Escape") target.blur();
    return;
  }
  const action = keys[key.length === 1 ? key.toLowerCase() : key];
  if (!action || (key === " " && target.matches("button, summary"))) return;
  event.preventDefault();
  action(event);
});

let opened = [];
let chosen = [];
document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.elt === now) detail.parameters.seen = now.dataset.seen;
});
now.addEventListener("htmx:beforeSwap", ({ target, detail }) => {
  if (target !== now || detail.xhr.status !== 200) return;
  now.dataset.seen = detail.xhr.getResponseHeader("Seen");
  opened = [...now.querySelectorAll("details[open]")].map((each) => each.id);
  chosen = [...now.querySelectorAll("select")].map((each) => [each.id, each.value]);
});
now.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target !== now) return;
  for (const each of now.querySelectorAll("details")) each.open = opened.includes(each.id);
  for (const [id, value] of chosen) for (const each of document.getElementById(id)?.options ?? []) each.selected = each.value === value;
});
// What was just signed or asked for need not wait for the next round.
document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.requestConfig.verb !== "get") htmx.trigger(now, "refresh");
});

const viewer = document.querySelector("[data-viewer]");
if (viewer) startViewer(viewer, now, keys);
