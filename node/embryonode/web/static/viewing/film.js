// One embryo's recording on a canvas. Its caption always tells of the image that is drawn.

import { load } from "./images.js";
import { paint } from "./painting.js";

const SLOW_MS = 250;

export const hourText = (hours) => (hours === null ? "Hour unknown" : `${hours.toFixed(1)} h`);

export class Film {
  frames = [];
  overlays = [];
  events = [];
  /** Why there are no frames. Null until the node has answered. */
  obstacle = null;
  /** The frame on the canvas, if there is one. */
  shown = null;
  #wanted = null;
  #drawn = {};
  #size = [0, 0];
  #busy = null;
  #stamp = null;

  constructor(element, view, onShown) {
    Object.assign(this, { element, view, onShown, id: element.dataset.film });
    this.canvas = element.querySelector("canvas");
    // Asking the canvas for its size would lay the page out again for every image.
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = [contentRect.width, contentRect.height];
      this.repaint();
    }).observe(this.canvas);
  }

  /** Resolves to whether anything has changed. */
  async refresh(stamp) {
    if (stamp === this.#stamp) return false;
    this.#stamp = stamp;
    const response = await fetch(`/api/embryos/${this.id}/recording`).catch(() => null);
    const recording = response?.ok && (await response.json());
    if (stamp !== this.#stamp) return false;
    if (recording) Object.assign(this, recording, { clockLag: Date.parse(response.headers.get("Date")) - Date.now() || 0 });
    else {
      this.#stamp = null;
      this.obstacle = "The list of images could not be loaded.";
    }
    return true;
  }

  /** By the node's clock, since a tablet's may be wrong. */
  get lastImageText() {
    const last = this.frames.at(-1);
    if (!last) return "";
    const hour = last.hours === null ? "at an unknown hour" : `at ${hourText(last.hours)}`;
    return `Last image ${hour}${last.acquired_at ? `, ${ago(Date.parse(last.acquired_at) - Date.now() - this.clockLag)}` : ""}`;
  }

  /** `view.plane` counts from the central plane, so that stacks of any depth stay in step. */
  #plane(frame, steps = this.view.plane) {
    const count = frame.offsets_um.length;
    return Math.max(0, Math.min(count - 1, Math.floor(count / 2) + steps));
  }

  url(frame, steps) {
    const fused = steps === undefined && this.view.fused && frame.offsets_um.length > 1;
    return `/api/embryos/${this.id}/images/${frame.key}/${fused ? "fused" : this.#plane(frame, steps)}`;
  }

  /** Shows a frame or, without one, says why not. Resolves once the last one asked for is drawn. */
  show(frame, absence) {
    this.#wanted = { frame, absence, url: frame && this.url(frame), focus: frame && this.#focus(frame) };
    this.#busy ??= this.#catchUp().finally(() => (this.#busy = null));
    return this.#busy;
  }

  async #catchUp() {
    for (let wanted; wanted !== this.#wanted; ) {
      wanted = this.#wanted;
      let image = this.#drawn;
      if (!wanted.url || wanted.url !== image.url || image.passing) {
        const slow = setTimeout(() => (this.element.ariaBusy = true), SLOW_MS);
        image = wanted.url ? await decoded(wanted.url) : { problem: wanted.absence };
        clearTimeout(slow);
        this.#drawn.bitmap?.close();
      }
      this.#drawn = image;
      this.shown = wanted.frame;
      this.#write("hour", wanted.frame ? hourText(wanted.frame.hours) : "");
      this.#write("focus", image.note ?? wanted.focus);
      this.#write("problem", image.problem);
      this.repaint();
      this.onShown(this);
    }
    this.element.removeAttribute("aria-busy");
  }

  #focus(frame) {
    const count = frame.offsets_um.length;
    if (count === 1) return "";
    if (this.view.fused) return `Fused from ${count} planes`;
    const index = this.#plane(frame);
    const offset = frame.offsets_um[index];
    const depth = offset === null ? "" : `, ${offset > 0 ? "+" : ""}${+offset.toFixed(1)} µm`.replace("-", "−");
    return `Plane ${index + 1} of ${count}${depth}`;
  }

  #write(part, text) {
    const place = this.element.querySelector(`[data-${part}]`);
    if (place.textContent !== (text ?? "")) place.textContent = text ?? "";
  }

  repaint() {
    const here = this.overlays.filter((each) => each.frame === this.shown?.key);
    paint(this.canvas, this.#size, this.#drawn.bitmap, {
      ...this.view,
      subject: this.overlays.find((each) => each.evidence_map)?.evidence_map,
      pixelSizeUm: this.shown?.pixel_size_um,
      outlines: here.filter((each) => each.outline.length && (this.view.outlines || each.id === this.view.overlay)).map((each) => each.outline),
      overlay: here.find((each) => each.id === this.view.overlay),
    });
  }
}

async function decoded(url) {
  const image = await load(url);
  if (!image.blob) return { url, ...image };
  return createImageBitmap(image.blob).then(
    (bitmap) => ({ url, bitmap, note: image.note }),
    () => ({ url, problem: "This browser cannot decode the image." }),
  );
}

function ago(milliseconds) {
  const minutes = milliseconds / 60e3;
  const [unit, size] = Math.abs(minutes) < 120 ? ["minute", 1] : Math.abs(minutes) < 2880 ? ["hour", 60] : ["day", 1440];
  return new Intl.RelativeTimeFormat("en").format(Math.trunc(minutes / size), unit);
}
