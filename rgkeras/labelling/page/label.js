// Label: one image at a time, one key a class.

import { $, ask, closeUp, figure, inTurn, make, rename, Task } from "./common.js";

const KEYS = "1234567890abcdefghijklmnopqrtuvwxy"; // S and Z skip and undo.
const SKIPPED = 0, MOST_SHOWN = 60;
let task, queue = [], review = { doubts: [], accuracy: null };

export async function open() {
  task = await Task.open(0);
  queue = queue.filter(({ id }) => !task.decisions.has(id));
  await advance(true);
}

async function advance(reviewAgain) {
  const isNewRound = !queue.length;
  if (isNewRound) queue = await ask("round");
  if (isNewRound || reviewAgain) review = await ask("review");
  draw();
}

async function decide(value) {
  if (!queue.length) return;
  const [{ id, picked }] = queue, isRelabel = task.decisions.has(id);
  await task.decide(id, value, picked);
  queue.shift();
  await advance(isRelabel);
}

function revisit({ id, picked = "suggested" }) {
  queue = [{ id, picked }, ...queue.filter((each) => each.id !== id && !task.decisions.has(each.id))];
  draw();
}

async function undo() {
  const last = await task.undo();
  if (last) revisit(last);
}

function classRow([number, name], at) {
  const count = [...task.decisions.values()].filter((value) => value === number).length;
  const parts = [make("kbd", { hidden: !KEYS[at] }, KEYS[at]?.toUpperCase() ?? ""), make("span", {}, name), make("small", {}, count)];
  const choose = make("button", { className: "class", onclick: inTurn(() => decide(number)) }, ...parts);
  choose.classList.toggle("current", task.decisions.get(queue[0]?.id) === number);
  const onclick = inTurn(() => rename("class", number, name).then(open));
  return make("div", {}, choose, make("button", { className: "rename", title: `Rename ${name}`, onclick }, "✎"));
}

function status() {
  if (!task.classes.length) return "Name your classes first. Each gets a key.";
  if (!queue.length) return "No usable image is left to label.";
  return task.decisions.has(queue[0].id) ? "Relabel this image." : "Which class is this?";
}

function accuracy() {
  if (!review.accuracy) return "One image in five is picked at random. After five of those, they give an estimate of accuracy.";
  const { right, of, low, high } = review.accuracy, percent = (share) => `${Math.round(100 * share)}%`;
  return `A quick model gets ${right} of the ${of} random picks right: an accuracy of ${percent(low)} to ${percent(high)}.`;
}

export function draw() {
  const names = new Map([[SKIPPED, "skipped"], ...task.classes]);
  const card = (id, caption) => figure({ id }, caption, inTurn(() => revisit({ id })));
  $("label-status").textContent = status();
  $("accuracy").textContent = accuracy();
  $("classes").replaceChildren(...task.classes.map(classRow));
  $("doubted").hidden = !review.doubts.length;
  $("doubts").replaceChildren(...review.doubts.map(({ id, rather }) => card(id, `${names.get(task.decisions.get(id))}, or ${names.get(rather)}?`)));
  $("decided").replaceChildren(...[...task.decisions].slice(-MOST_SHOWN).reverse().map(([id, value]) => card(id, names.get(value))));
  $("decided").previousElementSibling.hidden = !task.decisions.size;
  closeUp(queue[0]?.id);
}

export function action(key) {
  const at = key.length === 1 ? KEYS.indexOf(key) : -1;
  if (at >= 0) return () => task.classes[at] && decide(task.classes[at][0]);
  return { s: () => decide(SKIPPED), z: undo }[key];
}

$("skip").onclick = inTurn(() => decide(SKIPPED));
$("undo").onclick = inTurn(undo);
$("add-class").onsubmit = (event) => {
  event.preventDefault();
  const input = event.target.elements[0], name = input.value;
  input.value = "";
  input.blur();
  inTurn(() => ask("name", {}, { kind: "class", name }).then(open))();
};
