// The controls that the Cohort and Embryo pages share.

import { startEmbryo } from "./embryo.js";
import { Player } from "./player.js";
import { nearest, ownFrames, sharedHours } from "./stops.js";

const ZOOMS = [1, 1.5, 2.5];
const DRAG_PIXELS_PER_STOP = 4;

const all = (selector) => [...document.querySelectorAll(selector)];
const set = (element, name, value) => element.getAttribute(name) === String(value) || element.setAttribute(name, value);

export function startViewer(root, now, keys) {
  const isEmbryo = root.dataset.viewer === "embryo";
  const view = { plane: 0, fused: false, zoom: 1, pan: [0, 0], bright: false, last: false, outlines: false, overlay: "" };
  // How a person likes to look carries over from one embryo to the next.
  Object.assign(view, JSON.parse(sessionStorage.getItem("view")));
  const player = new Player(isEmbryo ? ownFrames : sharedHours, view);
  const scrub = document.getElementById("scrub");

  const seek = (index) => {
    player.pause();
    player.seek(index);
  };
  const change = (changes) => {
    Object.assign(view, changes);
    sessionStorage.setItem("view", JSON.stringify(view, ["fused", "zoom", "bright", "outlines"]));
    player.show();
  };
  const focus = (step) => {
    const planes = Math.max(1, ...player.films.map((film) => film.shown?.offsets_um.length ?? 1));
    const centre = Math.floor(planes / 2);
    change({ fused: false, plane: Math.max(-centre, Math.min(planes - 1 - centre, view.plane + (view.fused ? 0 : step))) });
  };
  const actions = {
    play: () => (player.playing ? player.pause() : player.play()),
    higher: () => focus(1),
    deeper: () => focus(-1),
    fused: () => change({ fused: !view.fused }),
    bright: () => change({ bright: !view.bright }),
    outlines: () => change({ outlines: !view.outlines }),
    last: () => change({ last: !view.last }),
    zoom: () => change({ zoom: ZOOMS[(ZOOMS.indexOf(view.zoom) + 1) % ZOOMS.length], pan: [0, 0] }),
    help: () => document.getElementById("keys").showModal(),
  };
  Object.assign(keys, {
    ArrowLeft: (event) => seek(player.index - (event.shiftKey ? 10 : 1)),
    ArrowRight: (event) => seek(player.index + (event.shiftKey ? 10 : 1)),
    Home: () => seek(0),
    End: () => seek(Infinity),
    ArrowUp: actions.higher,
    ArrowDown: actions.deeper,
    " ": actions.play,
    f: actions.fused,
    b: actions.bright,
    z: actions.zoom,
    "?": actions.help,
    ...(isEmbryo ? { o: actions.outlines } : { l: actions.last }),
  });
  root.addEventListener("click", ({ target }) => actions[target.closest("[data-do]")?.dataset.do]?.());
  scrub.addEventListener("input", () => seek(scrub.valueAsNumber));

  const hourShown = () => (view.last ? null : (player.stop?.hours ?? null));
  player.addEventListener("moved", () => {
    const pressed = { ...view, play: player.playing, zoom: view.zoom > 1 };
    for (const button of all("[data-do][aria-pressed]")) set(button, "aria-pressed", Boolean(pressed[button.dataset.do]));
    set(scrub, "max", Math.max(player.stops.length - 1, 0));
    Object.assign(scrub, { value: player.index, ariaValueText: player.hourText });
    for (const control of [scrub, root.querySelector(".play")]) control.disabled = player.stops.length < 2;
    document.getElementById("hour").textContent = view.last ? "Last of each" : player.hourText;
    const hours = hourShown();
    for (const cursor of all(".cursor")) {
      const share = hours === null ? -1 : hours / cursor.parentNode.dataset.hours;
      set(cursor, "visibility", share < 0 || share > 1 ? "hidden" : "visible");
      for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${100 * share}%`);
    }
  });
  root.addEventListener("click", ({ target }) => {
    const link = target.closest("[data-at-this-hour]");
    if (link && hourShown() !== null && !player.following) link.hash = `h=${hourShown()}`;
  });

  const tellAges = () => {
    for (const film of player.films) for (const place of all(`[data-last-image="${film.id}"]`)) place.textContent = film.lastImageText;
  };
  player.addEventListener("stops", tellAges);
  setInterval(tellAges, 30e3);

  drag(root, (dx, dy, canvas, start) => {
    if (view.zoom === 1) return seek(start.index + Math.round(dx / Math.max(DRAG_PIXELS_PER_STOP, canvas.clientWidth / player.stops.length)));
    const moved = (from, by) => Math.max(-0.5, Math.min(0.5, from + by / view.zoom / Math.min(canvas.clientWidth, canvas.clientHeight)));
    return change({ pan: [moved(start.pan[0], dx), moved(start.pan[1], dy)] });
  }, () => ({ index: player.index, pan: view.pan }));

  if (isEmbryo) startEmbryo({ root, now, keys, player, seek, change });
  const refresh = () => player.refresh(all("[data-film]"));
  // After every round, even one that brings nothing, so that a list that failed to load is tried again.
  now.addEventListener("htmx:afterRequest", ({ target }) => target === now && refresh());
  refresh().then(() => {
    const asked = location.hash.match(/^#h=(-?[\d.]+)$/);
    const stop = asked && nearest(player.stops.filter((each) => each.hours !== null), Number(asked[1]));
    if (stop) seek(player.stops.indexOf(stop));
    // No embryo is out of sight at first. Each image says its own hour.
    else if (!isEmbryo && player.films.some((film) => film.frames.length && !sharedHours.choose(film, player.stop)[0])) change({ last: true });
  });
}

/** Dragging an image scrubs or, once zoomed, moves it. A drag is no click on the image's link. */
function drag(root, onMove, atStart) {
  let start = null;
  let dragged = false;
  root.addEventListener("pointerdown", ({ target, clientX, clientY, button }) => {
    const canvas = button === 0 && target.closest(".film")?.querySelector("canvas");
    start = canvas && { ...atStart(), canvas, clientX, clientY };
    dragged = false;
  });
  addEventListener("pointermove", ({ clientX, clientY }) => {
    if (!start) return;
    const [dx, dy] = [clientX - start.clientX, clientY - start.clientY];
    dragged ||= Math.hypot(dx, dy) > 6;
    if (dragged) onMove(dx, dy, start.canvas, start);
  });
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (start = null));
  root.addEventListener("dragstart", (event) => start && event.preventDefault());
  root.addEventListener("click", (event) => dragged && event.target.closest(".film") && event.preventDefault());
}
