// Fetches images once, what is wanted now before what may be wanted next.

const MOST_BYTES = 256e6;
// A browser has six connections to a host. The rest stay free for what is wanted now.
const PREFETCHES_AT_ONCE = 3;

const kept = new Map();
const underWay = new Map();
let keptBytes = 0;
let queue = [];

/** Resolves to `{blob, note}` or `{problem}`. */
export function load(url, priority = "high") {
  if (kept.has(url)) return Promise.resolve(kept.get(url));
  if (!underWay.has(url)) {
    underWay.set(url, request(url, priority).finally(() => {
      underWay.delete(url);
      drain();
    }));
  }
  return underWay.get(url);
}

/** Replaces whatever was still to be fetched. */
export function prefetch(urls) {
  queue = urls.filter((url) => !kept.has(url)).reverse();
  drain();
}

function drain() {
  while (queue.length && underWay.size < PREFETCHES_AT_ONCE) load(queue.pop(), "low");
}

async function request(url, priority) {
  try {
    const response = await fetch(url, { priority });
    if (response.ok) return keep(url, { blob: await response.blob(), note: response.headers.get("Image-Note") });
    if (response.status === 422) return keep(url, { problem: (await response.json()).detail });
    if (response.status === 401) queue = [];
    return { problem: `This image could not be loaded (HTTP ${response.status}).`, passing: true };
  } catch {
    queue = [];
    return { problem: "This image could not be loaded: the node cannot be reached.", passing: true };
  }
}

function keep(url, image) {
  kept.set(url, image);
  keptBytes += image.blob?.size ?? 0;
  for (const [oldest, { blob }] of kept) {
    if (keptBytes <= MOST_BYTES) break;
    kept.delete(oldest);
    keptBytes -= blob?.size ?? 0;
  }
  return image;
}
