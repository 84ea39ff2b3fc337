import { clamp } from "./tracks.js";

// Shares of the element: beside a title, and the gap below one that is stacked.
const TITLE_MARGIN = 0.07;
const STACK_GAP = 0.09;
const READABLE = 14; // pixels to the em

const sizeOf = ([left, top, right, bottom]) => [right - left, bottom - top];

/** Where the film's middle has to be for a box of it to be centred on a place. */
function centred([left, top, right, bottom], scale, x, y) {
  return { x: x - ((left + right) / 2) * scale, y: y - ((top + bottom) / 2) * scale, scale };
}

/** Places the film so that a logo's corner of it, 0 or 1 across and down, is the element's. */
export function inCorner(scene, { corner, tracks: { place, size } }, width, height) {
  const [aspect, [across, down]] = [scene.size[0] / scene.size[1], corner];
  const reach = [aspect, 1].map(
    (side, axis) => side / 2 + (corner[axis] ? -place[axis] : place[axis] + size[axis]),
  );
  // It goes by the shorter side, as in a film, but grows only while it clears stacked titles.
  const grown = Math.min(
    Math.min(width, height) / Math.min(aspect, 1),
    width / 3 / reach[0],
    (STACK_GAP * height) / reach[1],
  );
  const scale = Math.max(Math.min(width / aspect, height), grown);
  const x = across * width + (0.5 - across) * aspect * scale;
  return { x, y: down * height + (0.5 - down) * scale, scale };
}

/**
 * Places the film in an element of any shape, as the pixels of its middle and of its height. It
 * fills the element, as far as the subject and the titles stay in view. `smallest` is the em of
 * the smallest title, in the film's heights.
 */
export function layOut({ size, subject, titleBox, titleSlack = 0 }, smallest, width, height) {
  const aspect = size[0] / size[1];
  const cover = Math.max(width / aspect, height);
  const fitting = (box, across, down) =>
    Math.min(cover, across / sizeOf(box)[0], down / sizeOf(box)[1]);
  const kept = subject.map((edge, side) => {
    if (!titleBox) return edge;
    const reach = (side % 2 ? 1 : aspect) / 2;
    const padded = clamp(titleBox[side] + (side < 2 ? -TITLE_MARGIN : TITLE_MARGIN), -reach, reach);
    return side < 2 ? Math.min(edge, padded) : Math.max(edge, padded);
  });
  const scale = fitting(kept, width, height);
  const readable = READABLE / smallest;

  const middle = titleBox && (titleBox[0] + titleBox[2]) / 2;
  const beside = titleBox && aspect > 1 && (middle < subject[0] || middle > subject[2]);
  if (beside) {
    const words = Math.min(
      fitting(titleBox, (1 - 3 * TITLE_MARGIN) * width, height / 4),
      2.5 * scale,
    );
    const light = fitting(subject, width, height / 2);
    const [above, below] = [sizeOf(titleBox)[1] * words, sizeOf(subject)[1] * light];
    const top = (height * (1 - STACK_GAP) - above - below) / 2;
    // Words that stood beside the subject go above it in a tall element, and also where they are
    // too small and would gain more than the subject loses.
    if (width < height || (scale < readable && words * light > scale * scale)) {
      return {
        titles: centred(titleBox, words, width / 2, top + above / 2),
        light: centred(subject, light, width / 2, height - top - below / 2),
      };
    }
  }
  const x = clamp(width / 2, -kept[0] * scale, width - kept[2] * scale);
  const y = clamp(height / 2, -kept[1] * scale, height - kept[3] * scale);
  const light = { x, y, scale };
  if (!titleBox || beside) return { light, titles: light };

  // Other words that are too small grow into the room that the film leaves, and draw together.
  const [across, down] = [width, height].map((side) => (1 - TITLE_MARGIN) * side);
  const narrowed = (by) => [titleBox[0] + by / 2, titleBox[1], titleBox[2] - by / 2, titleBox[3]];
  const words = Math.min(readable, fitting(narrowed(titleSlack), across, down));
  if (words <= scale) return { light, titles: light };
  const squeeze = clamp(sizeOf(titleBox)[0] - across / words, 0, titleSlack);
  const box = narrowed(squeeze);
  const within = (at, side, room, low, high) =>
    clamp(at, (side - room) / 2 - low * words, (side + room) / 2 - high * words);
  const titles = {
    x: within(x, width, across, box[0], box[2]),
    y: within(y, height, down, box[1], box[3]),
    scale: words,
    squeeze,
  };
  return { light, titles };
}
