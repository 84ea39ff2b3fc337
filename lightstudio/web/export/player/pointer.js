import { clamp } from "./tracks.js";

const FOLLOWING = 5; // a second

/** Where the pointer is over an element, from -1 to 1 each way, followed with a little lag. */
export class Pointer {
  x = 0;
  y = 0;
  presence = 0;
  #last = null;

  constructor(element, signal) {
    this.element = element;
    const options = { signal, passive: true, capture: true };
    const leave = (event) => event.relatedTarget || (this.#last = null);
    addEventListener("pointerout", leave, options);
    for (const kind of ["pointermove", "pointerdown"]) {
      addEventListener(kind, (event) => (this.#last = event), options);
    }
  }

  follow(seconds) {
    const share = 1 - Math.exp(-FOLLOWING * seconds);
    let present = 0;
    if (this.#last) {
      const { left, top, width, height } = this.element.getBoundingClientRect();
      const x = clamp((2 * (this.#last.clientX - left)) / width - 1, -3, 3);
      const y = clamp((2 * (this.#last.clientY - top)) / height - 1, -3, 3);
      present = clamp(2 - Math.max(Math.abs(x), Math.abs(y)), 0, 1);
      this.x += (x - this.x) * share;
      this.y += (y - this.y) * share;
    }
    this.presence += (present - this.presence) * share;
  }
}
