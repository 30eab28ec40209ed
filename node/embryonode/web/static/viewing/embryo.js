// What only the Embryo page has: divisions, overlays, tabs, and the frame that a review refers to.

import { hourText } from "./film.js";
import { nearest } from "./stops.js";

const TABS = ["results", "review", "versions"];

const byId = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function startEmbryo({ root, now, keys, player, seek, change }) {
  const { view } = player;
  view.colours = JSON.parse(root.dataset.colours);
  const film = () => player.films[0];
  const indexOf = (key) => film().frames.findIndex((frame) => frame.key === key);
  const goTo = (marked) => marked && indexOf(marked.frame) >= 0 && seek(indexOf(marked.frame));

  function showOverlay(id) {
    const overlay = film().overlays.find((each) => each.id === id);
    byId("overlay").value = overlay?.id ?? "";
    change({ overlay: overlay?.id ?? "" });
    goTo(overlay);
    return overlay;
  }

  function stepOverlay(step) {
    const ids = ["", ...film().overlays.map((each) => each.id)];
    showOverlay(ids.at((ids.indexOf(view.overlay) + step) % ids.length));
  }

  let tab = TABS.find((name) => location.hash === `#${name}`) ?? sessionStorage.getItem("tab") ?? TABS[0];
  function showTab(name) {
    tab = name;
    sessionStorage.setItem("tab", name);
    for (const panel of root.querySelectorAll("[data-panel]")) panel.hidden = panel.dataset.panel !== tab;
    for (const link of root.querySelectorAll("[data-tab]")) link.ariaCurrent = link.dataset.tab === tab ? "true" : null;
  }
  showTab(tab);
  now.addEventListener("htmx:afterSwap", () => showTab(tab));

  Object.assign(keys, Object.fromEntries(TABS.map((name, index) => [index + 1, () => {
    showTab(name);
    byId(`tab-${name}`).focus();
  }])), {
    n: () => goTo(film().events.find((event) => indexOf(event.frame) > player.index)),
    p: () => goTo(film().events.findLast((event) => indexOf(event.frame) < player.index)),
    e: (event) => stepOverlay(event.shiftKey ? -1 : 1),
    j: () => byId("next-embryo")?.click(),
    k: () => byId("previous-embryo")?.click(),
    c: () => byId("to-cohort")?.click(),
  });
  byId("overlay").addEventListener("change", ({ target }) => showOverlay(target.value));
  root.addEventListener("click", (event) => {
    const clicked = event.target.closest("[data-tab], [data-event], [data-evidence]")?.dataset;
    if (!clicked) return;
    event.preventDefault();
    if (clicked.tab) showTab(clicked.tab);
    else if (clicked.event) goTo(film().events.find((each) => each.code === clicked.event));
    else if (!showOverlay(clicked.evidence)) {
      seek(clicked.at ? player.stops.indexOf(nearest(player.stops, Number(clicked.at))) : Number(clicked.frame));
    }
  });

  let listed = null;
  player.addEventListener("stops", () => {
    const { overlays, events, frames } = film();
    if (listed === frames) return; // Rebuilding the list would close it under the pointer.
    listed = frames;
    if (!overlays.some((each) => each.id === view.overlay)) view.overlay = "";
    const options = overlays.map((each) => new Option(each.label, each.id, false, each.id === view.overlay));
    byId("overlay").replaceChildren(new Option("No overlay", ""), ...options);
    byId("overlay").disabled = !options.length;
    byId("ticks").replaceChildren(...ticks(events, (event) => indexOf(event.frame) / Math.max(frames.length - 1, 1)));
  });

  player.addEventListener("shown", () => {
    const { shown, overlays, frames } = film();
    const index = shown ? indexOf(shown.key) : -1;
    byId("shown-frame").value = index < 0 ? "" : index;
    const place = (overlay) => {
      const hours = frames[indexOf(overlay.frame)]?.hours ?? null;
      return hours === null ? `image ${indexOf(overlay.frame) + 1}` : `the image at ${hourText(hours)}`;
    };
    const overlay = overlays.find((each) => each.id === view.overlay);
    const isHere = (each) => each.frame === shown?.key;
    const outlined = view.outlines ? overlays.filter((each) => each.outline.length) : [];
    const said = [];
    if (overlay) said.push(isHere(overlay) ? `${overlay.label}.` : `${overlay.label}. Its overlay belongs to ${place(overlay)}.`);
    if (outlined.some(isHere)) said.push(`Outlined: ${outlined.filter(isHere).map((each) => each.label.split(":")[0]).join(", ")}.`);
    else if (outlined.length) said.push(`Outlines are only on ${[...new Set(outlined.map(place))].join(" and ")}.`);
    else if (view.outlines) said.push("No finding has an outline.");
    const status = byId("legend").querySelector("[role=status]");
    if (status.textContent !== said.join(" ")) status.textContent = said.join(" ");
    byId("legend").hidden = !said.length;
    byId("legend-key").hidden = !(overlay && isHere(overlay) && (overlay.evidence_map || overlay.regions.length));
  });
}

/** A label that would cover the one before it is left out. The table has them all. */
function ticks(events, shareOf) {
  let labelled = -1;
  return events.map((event) => {
    const share = shareOf(event);
    const fits = share - labelled > 0.045;
    if (fits) labelled = share;
    const tick = make("span", { textContent: fits ? event.code : "", title: `${event.code} ${hourText(event.hours)}`, ariaHidden: "true" });
    tick.dataset.event = event.code;
    tick.style.left = `${100 * share}%`;
    return tick;
  });
}
