const MOST_PULSES = 48;
// Seconds over which the camera turns round, and over which notes give way to a repeat.
const TURN = 0.6;
const RELEASE = 0.3;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function valueAt(track, frame) {
  if (Array.isArray(track)) return track;
  const { at, values } = track;
  let [low, high] = [0, at.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (at[middle] <= frame) low = middle;
    else high = middle;
  }
  const share = clamp((frame - at[low]) / (at[high] - at[low]), 0, 1);
  return values[low].map((old, part) => old + (values[high][part] - old) * share);
}

export function valuesAt(tracks, frame) {
  return Object.fromEntries(
    Object.entries(tracks).map(([name, track]) => [name, valueAt(track, frame)]),
  );
}

/** The music always repeats. So does a loop's view, while any other goes there and back. */
export function framesAt({ fps, frames, closed }, seconds) {
  const played = seconds * fps;
  const heard = played % frames;
  if (closed) return { heard, seen: heard };
  const back = Math.floor(played / frames) % 2;
  const turn = Math.min(TURN * fps, frames / 4);
  const eased = (gap) => (gap < turn ? (turn + (gap * gap) / turn) / 2 : gap);
  const early = heard < frames / 2;
  const along = early ? (played < frames ? heard : eased(heard)) : frames - eased(frames - heard);
  return { heard, seen: back ? frames - along : along };
}

/** The rows of the shader's `pulses`. */
export function pulsesAt(notes, { fps, frames, closed }, heard) {
  const left = closed ? 1 : Math.min((frames - heard) / (RELEASE * fps), 1);
  const rows = [];
  for (const note of notes) {
    const age = heard - note.start * fps;
    if (age < -0.01) break;
    if (age >= note.frames) continue;
    const { hue, ...values } = valuesAt(note.tracks, age);
    const [glow, gain, swell, scatter] = ["glow", "gain", "swell", "scatter"].map(
      (name) => (values[name]?.[0] ?? 0) * left,
    );
    rows.push([
      ...note.place,
      ...hue.map((part) => part * glow),
      values.down?.[0] ?? 0,
      gain,
      swell,
      scatter,
      0,
    ]);
  }
  return rows.slice(-MOST_PULSES);
}
