// Label: one image at a time, one key a class.

import { $, counted, percent } from "../dom.js";
import { Queue } from "../parts/queue.js";
import { ask } from "../server.js";
import { LABELLING, taskOf } from "../state.js";

const LABELS_BETWEEN_ESTIMATES = 10;
export const deck = new Queue(LABELLING, false, draw);
let estimatedAt;

export function open() {
  deck.isOpen = true;
  estimatedAt = -Infinity;
  deck.draw();
  deck.refresh();
}

export const close = () => (deck.isOpen = false);
export const refresh = () => deck.refresh();

function prompt(classes) {
  if (!classes.length) return "Name your classes. Each gets a key.";
  if (deck.current) return "Which class is this?";
  if (deck.elsewhere === undefined) return "Choosing the next images…";
  return deck.elsewhere ? `Other tabs hold the last ${counted(deck.elsewhere, "image")}.` : "Nothing is left to label. Review, or go on to Finish.";
}

export function draw() {
  const classes = taskOf(LABELLING).choices.slice(0, -1), labels = classes.reduce((sum, { count }) => sum + count, 0);
  $("prompt").textContent = prompt(classes);
  if (Math.abs(labels - estimatedAt) < LABELS_BETWEEN_ESTIMATES) return;
  estimatedAt = labels;
  ask("accuracy", { task: LABELLING }).then((found) => ($("accuracy").textContent = inWords(found)), () => {});
}

function inWords(accuracy) {
  if (!accuracy) return "One image in five is picked at random. Five of those give a first estimate of accuracy.";
  const { right, of, low, high } = accuracy;
  return `A quick model gets ${right} of ${of} random picks right: an accuracy of ${percent(low)} to ${percent(high)}.`;
}
