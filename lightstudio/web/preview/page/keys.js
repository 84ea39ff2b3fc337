const ORBIT = 2; // degrees a press
const SLIDE = 0.02; // frame heights
const APPROACH = 0.06; // halvings of a distance, as is the next
const PULL = 0.04;
const DIRECTIONS = { w: [0, 1], a: [-1, 0], s: [0, -1], d: [1, 0] };

function bindings(film, shift, act) {
  const stride = shift ? Math.round(film.fps) : 1;
  const moves = Object.entries(DIRECTIONS).map(([key, [x, y]]) => [
    key,
    () =>
      act.steer((camera) =>
        shift ? camera.slide(x * SLIDE, y * SLIDE) : camera.orbit(x * ORBIT, y * ORBIT),
      ),
  ]);
  const approach = (closer) => () => act.steer((camera) => camera.approach(closer));
  return new Map(
    Object.entries({
      ...Object.fromEntries(moves),
      " ": act.play,
      arrowleft: () => act.step(-stride),
      arrowright: () => act.step(stride),
      arrowup: () => act.jump(-1),
      arrowdown: () => act.jump(1),
      home: () => act.seek(0),
      end: () => act.seek(film.frames),
      "+": approach(APPROACH),
      "=": approach(APPROACH),
      "-": approach(-APPROACH),
      "[": () => act.steer((camera) => camera.pullFocus(-PULL)),
      "]": () => act.steer((camera) => camera.pullFocus(PULL)),
      f: () => act.focus(0.5, 0.5),
      c: act.copy,
      r: act.reset,
      z: () => act.zoom(shift ? 0.5 : 2),
      l: act.loop,
      m: act.sound,
      "?": act.help,
    }),
  );
}

/** Keys that the focused control has its own use for stay with it. */
function isTaken({ target, key }) {
  if (target.closest("dialog")) return true;
  if (key === " ") return target.matches("button, summary");
  return key.length > 1 && target.matches("input, #mistakes");
}

export function watchKeys(film, act) {
  document.onkeydown = (event) => {
    // Many layouts need Alt, or AltGr, for the brackets.
    const chord = event.metaKey || ((event.ctrlKey || event.altKey) && !"[]".includes(event.key));
    if (!film() || chord || isTaken(event)) return;
    const action = bindings(film(), event.shiftKey, act).get(event.key.toLowerCase());
    if (!action) return;
    event.preventDefault();
    if (!(event.repeat && " lm".includes(event.key))) action();
  };
}
