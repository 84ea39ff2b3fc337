import { clamp } from "./tracks.js";

// Milliseconds a frame. A phone that saves power runs at 33 whatever is drawn.
const SLOW = 38;
const SWIFT = 19;
const LEAST_EFFORT = 0.1;
const FEWEST_POINTS = 30000;
const MOST_PIXELS = 2.4e6;

/** How much a device can draw in time: a share of the points, and then of the pixels. */
export class Pace {
  #effort = 1;
  #ceiling = 1;
  #times = [];

  note(milliseconds) {
    const times = this.#times;
    times.push(milliseconds);
    if (times.length < 3 || times.reduce((sum, time) => sum + time) < 500) return;
    // The median ignores a stall that the rest of the page caused.
    const typical = times.sort((a, b) => a - b)[times.length >> 1];
    this.#times = [];
    if (typical > SLOW) {
      // It does not come all the way back, or it would swing for ever.
      this.#ceiling = Math.max(0.85 * this.#effort, LEAST_EFFORT);
      this.#effort *= clamp((0.8 * SLOW) / typical, 0.3, 0.8);
    } else if (typical < SWIFT) {
      this.#ceiling = Math.min(1.02 * this.#ceiling, 1);
      this.#effort *= 1.15;
    }
    this.#effort = clamp(this.#effort, LEAST_EFFORT, this.#ceiling);
  }

  points(count) {
    return Math.min(Math.max(count * this.#effort, FEWEST_POINTS), count);
  }

  /** Canvas pixels to a CSS pixel. It changes in steps, since each change needs new textures. */
  density(width, height, hurried) {
    const full = Math.min(
      devicePixelRatio,
      2,
      Math.sqrt(MOST_PIXELS / width / height),
      2600 / width,
      4000 / height,
    );
    const shrink = this.#effort > 0.5 ? 1 : this.#effort > 0.2 ? 0.75 : 0.55;
    return hurried ? full * shrink : full;
  }
}
