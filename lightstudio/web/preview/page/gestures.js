import { wheelPixels } from "./dom.js";

const SLOP = 4; // pixels that a click may wander
const DEGREES_A_HEIGHT = 110;

/** `steer` takes a function of the held camera, and `focus` a place in shares of the frame. */
export function watchGestures(canvas, steer, focus) {
  const pointers = new Map();
  const middle = () => {
    const [a, b = a] = pointers.values();
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, gap: Math.hypot(a.x - b.x, a.y - b.y) };
  };
  let last;

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    last = middle();
  };
  canvas.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    pointers.set(event.pointerId, event);
    const now = middle();
    const [x, y, gap] = [now.x - last.x, now.y - last.y, last.gap];
    if (!canvas.classList.contains("dragged") && !gap && Math.hypot(x, y) < SLOP) return;
    canvas.classList.add("dragged");
    last = now;
    const [across, above] = [-x / canvas.clientHeight, y / canvas.clientHeight];
    steer((camera) => {
      if (gap && now.gap) camera.approach(Math.log2(now.gap / gap));
      if (gap || event.shiftKey || event.buttons > 1) camera.slide(across, above);
      else camera.orbit(across * DEGREES_A_HEIGHT, above * DEGREES_A_HEIGHT);
    });
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    if (!pointers.delete(event.pointerId)) return;
    if (pointers.size) return void (last = middle());
    if (!canvas.classList.contains("dragged") && event.type === "pointerup" && !event.button) {
      focus(event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight);
    }
    canvas.classList.remove("dragged");
  };
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onwheel = (event) => {
    event.preventDefault();
    steer((camera) => camera.approach(-wheelPixels(event) / 900));
  };
}
