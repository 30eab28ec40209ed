// The places at which the scrubber can stand, and what each embryo shows there.

import { hourText } from "./film.js";

/** The consensus gives its times to assess as "give or take an hour". */
const NEAR_HOURS = 1;

const timed = (film) => film.frames.filter((frame) => frame.hours !== null);

export function nearest(list, hours) {
  const distance = (each) => Math.abs(each.hours - hours);
  return list.reduce((best, each) => (best && distance(best) <= distance(each) ? best : each), null);
}

/** One embryo: a stop for each of its frames, whether or not their hours are known. */
export const ownFrames = {
  stops: ([film]) => film.frames,
  choose: (film, stop) => [stop ?? null, film.obstacle ?? "Loading…"],
};

/** A cohort: the wells of a dish are photographed one after another, and each round is a stop. */
export const sharedHours = {
  stops(films) {
    const spacing = 0.6 * Math.min(NEAR_HOURS, ...films.map(usualInterval));
    const hours = films.flatMap((film) => timed(film).map((frame) => frame.hours)).sort((a, b) => b - a);
    const stops = [];
    for (const each of hours) if (!stops.length || stops.at(-1).hours - each > spacing) stops.push({ hours: each });
    return stops.reverse();
  },

  choose(film, stop) {
    if (!film.frames.length) return [null, film.obstacle ?? "Loading…"];
    const frame = stop && nearest(timed(film), stop.hours);
    if (film.view.last || !frame) return [film.frames.at(-1)];
    if (Math.abs(frame.hours - stop.hours) <= NEAR_HOURS) return [frame];
    const which = frame === film.frames.at(-1) ? "last" : "nearest";
    return [null, `No image near ${hourText(stop.hours)}.\nIts ${which} is at ${hourText(frame.hours)}.`];
  },
};

function usualInterval(film) {
  const gaps = timed(film).map((frame, index, all) => frame.hours - all[index - 1]?.hours).filter((gap) => gap > 0);
  return gaps.sort((a, b) => a - b)[Math.floor(gaps.length / 2)] ?? Infinity;
}
