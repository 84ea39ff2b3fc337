export const byId = (id) => document.getElementById(id);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** A trackpad's pinch comes as a slow wheel with Ctrl held. */
export const wheelPixels = (event) => event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 8 : 1);

/** Strings among the children become text, never markup. */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

export function setText(element, text) {
  // A screen reader would read out even the same words again.
  if (element.textContent !== text) element.textContent = text;
}

export function flash(element, duration) {
  for (const running of element.getAnimations()) running.cancel();
  element.animate({ opacity: [1, 1, 0], offset: [0, 0.75] }, duration);
}

export function toast(text) {
  byId("toast").textContent = text;
  flash(byId("toast"), 1200 + 30 * text.length);
}
