// Moves one or several films through time together.

import { Film, hourText } from "./film.js";
import { prefetch } from "./images.js";
import { nearest } from "./stops.js";

const MOST_PREFETCHED = 600;
const PLAN_EVERY_MS = 150;
const SECONDS_TO_PLAY = 12;

const stampOf = (film) => document.querySelector(`[data-embryo="${film.id}"]`).dataset.stamp;

export class Player extends EventTarget {
  films = [];
  stops = [];
  index = 0;
  playing = false;
  /** At the newest image, it moves on as more arrive. Anywhere else, it stays. */
  following = true;
  #direction = -1;
  #plan = null;

  constructor(timing, view) {
    super();
    Object.assign(this, { timing, view });
  }

  get stop() {
    return this.stops[this.index];
  }

  /** Takes the films that the page now has, and any images that are new to them. */
  async refresh(elements) {
    const onShown = () => this.dispatchEvent(new Event("shown"));
    const known = (element) => this.films.find((film) => film.element === element);
    this.films = elements.map((element) => known(element) ?? new Film(element, this.view, onShown));
    this.#restop();
    await Promise.all(this.films.map(async (film) => {
      if (await film.refresh(stampOf(film))) this.#restop();
    }));
  }

  #restop() {
    const before = this.stop;
    this.stops = this.timing.stops(this.films);
    const same = before && (before.key ? this.stops.find((each) => each.key === before.key) : nearest(this.stops, before.hours));
    this.index = same && !this.following ? this.stops.indexOf(same) : Math.max(this.stops.length - 1, 0);
    this.dispatchEvent(new Event("stops"));
    this.show();
  }

  seek(index) {
    const within = Math.max(0, Math.min(this.stops.length - 1, index));
    this.#direction = Math.sign(within - this.index) || this.#direction;
    this.index = within;
    this.following = within === this.stops.length - 1;
    this.view.last = false;
    return this.show();
  }

  show() {
    const drawn = Promise.all(this.films.map((film) => film.show(...this.timing.choose(film, this.stop))));
    this.#plan ??= setTimeout(() => this.#prefetch(), PLAN_EVERY_MS);
    this.dispatchEvent(new Event("moved"));
    return drawn;
  }

  /** No frame is skipped: a node that is slow makes it play slowly. */
  async play() {
    const run = (this.playing = {});
    const interval = 1000 / Math.max(4, Math.min(30, this.stops.length / SECONDS_TO_PLAY));
    for (let next = this.following ? 0 : this.index + 1; this.playing === run; next = this.index + 1) {
      await Promise.all([this.seek(next), new Promise((resolve) => setTimeout(resolve, interval))]);
      if (this.playing === run && this.index >= this.stops.length - 1) this.pause();
    }
  }

  pause() {
    this.playing = false;
    this.dispatchEvent(new Event("moved"));
  }

  get hourText() {
    return this.stop ? hourText(this.stop.hours) : "";
  }

  #prefetch() {
    this.#plan = null;
    const urls = new Set();
    const want = (stop, steps) => {
      for (const film of stop ? this.films : []) {
        const [frame] = this.timing.choose(film, stop);
        if (frame) urls.add(film.url(frame, steps));
      }
    };
    if (!this.playing) for (const step of [1, -1]) want(this.stop, this.view.plane + step);
    // Three ahead for each one behind.
    for (let far = 1; far < 3 * this.stops.length && urls.size < MOST_PREFETCHED; far++) {
      want(this.stops[this.index + far * this.#direction]);
      if (far % 3 === 0) want(this.stops[this.index - (far / 3) * this.#direction]);
    }
    prefetch([...urls]);
  }
}
