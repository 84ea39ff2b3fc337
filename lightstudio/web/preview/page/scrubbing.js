const SLOP = 8; // pixels that a finger, or a click on a marker or a layer, may wander before it scrubs

/**
 * One pointer on the strip scrubs, and two zoom and slide it in its scrolling `view`. Places are
 * shares of the film, and `seek` also gets the marker or the layer that was pressed, if any.
 */
export function watchScrubbing(strip, view, seek, zoom) {
  const pointers = new Map();
  let waiting = null; // a finger that may yet be joined by a second
  let pinched = false;
  let slack = null; // the press that a small move leaves as it is

  const shareAt = (x) => {
    const { left, width } = strip.getBoundingClientRect();
    return (x - left) / width;
  };
  const press = ({ x, target }) => seek(shareAt(x), target);
  const spread = () => {
    const [a, b] = pointers.values();
    return { x: (a.x + b.x) / 2, gap: Math.max(Math.hypot(a.x - b.x, a.y - b.y), 1) };
  };

  strip.onpointerdown = (event) => {
    const pressed = { x: event.x, target: event.target.closest("[data-start]") };
    strip.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    pinched = pointers.size > 1;
    waiting = event.pointerType === "touch" && !pinched ? pressed : null;
    slack = waiting || pressed.target ? pressed : null;
    if (!pinched && !waiting) press(pressed);
  };
  strip.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = pointers.size > 1 && spread();
    pointers.set(event.pointerId, event);
    if (before) {
      const now = spread();
      zoom(now.gap / before.gap, shareAt(before.x));
      view.scrollLeft += before.x - now.x;
    } else if (!pinched && !(slack && Math.abs(event.x - slack.x) < SLOP)) {
      waiting = slack = null;
      seek(shareAt(event.x));
    }
  };
  strip.onpointerup = strip.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    if (waiting && event.type === "pointerup") press(waiting);
    waiting = null;
  };
}
