// Find: examples in, a grid of likely images out, and a better grid after each round.

import { $, ask, closeUp, figure, inTurn, make, rename, Task } from "./common.js";

const DECLINED = 0, APPROVED = 1, MOST_SHOWN = 60;
let task, grid = [], focus = 0, seed = 0;

export async function open(number = Number(sessionStorage.search)) {
  const { searches } = await Task.open(0);
  if (!searches.some(([each]) => each === number)) {
    number = searches.at(-1)?.[0] ?? (await ask("name", {}, { kind: "search", name: "found" }));
  }
  sessionStorage.search = number;
  task = await Task.open(number);
  grid = await ask("find", { task: number, seed });
  focus = 0;
  draw();
}

async function nextRound() {
  seed += 1;
  await open();
}

async function decide(at, value) {
  if (at >= grid.length) return;
  await task.decide(grid[at], value, "searched");
  focus = Math.min(at + 1, grid.length - 1);
  draw();
}

function show(id) {
  if (!grid.includes(id)) grid.unshift(id);
  focus = grid.indexOf(id);
  draw();
}

async function undo() {
  const last = await task.undo();
  if (last) show(last.id);
}

function move(columns, rows = 0) {
  const across = getComputedStyle($("grid")).gridTemplateColumns.split(" ").length;
  focus = Math.max(0, Math.min(focus + columns + rows * across, grid.length - 1));
  draw();
  $("grid").children[focus]?.scrollIntoView({ block: "nearest" });
}

function cell(id, at) {
  const verdict = (className, text, value) =>
    make("button", { className, title: className, onclick: inTurn(() => decide(at, value)) }, text);
  const element = figure({ id }, "", (event) => event.target.matches("img") && show(id));
  element.append(make("div", { className: "verdicts" }, verdict("decline", "✕", DECLINED), verdict("approve", "✓", APPROVED)));
  element.classList.toggle("focused", at === focus);
  element.classList.toggle("approved", task.decisions.get(id) === APPROVED);
  element.classList.toggle("declined", task.decisions.get(id) === DECLINED);
  return element;
}

function uploaded([upload, name]) {
  const forget = async () => {
    if (!confirm(`Stop using ${name} as an example?`)) return;
    await ask("forget", { upload }, {});
    await open();
  };
  return figure({ upload }, name, inTurn(forget));
}

export function draw() {
  const approved = [...task.decisions].filter(([, value]) => value === APPROVED).map(([id]) => id);
  $("searches").replaceChildren(...task.searches.map(([n, name]) => new Option(name, n, false, n === task.number)));
  $("find-status").textContent = approved.length + task.uploads.length
    ? `${approved.length} approved and ${task.decisions.size - approved.length} declined. Each round learns from them.`
    : "Upload an example, or approve one of these varied images. Then ask for the next round.";
  $("grid").replaceChildren(...grid.map(cell));
  const latest = approved.slice(-MOST_SHOWN).reverse().map((id) => figure({ id }, "", () => show(id)));
  $("found").replaceChildren(...task.uploads.map(uploaded), ...latest);
  $("found").previousElementSibling.hidden = !$("found").children.length;
  closeUp(grid[focus]);
}

export const action = (key) => ({
  a: () => decide(focus, APPROVED),
  d: () => decide(focus, DECLINED),
  z: undo,
  enter: nextRound,
  arrowleft: () => move(-1),
  arrowright: () => move(1),
  arrowup: () => move(0, -1),
  arrowdown: () => move(0, 1),
})[key];

$("again").onclick = inTurn(nextRound);
$("searches").onchange = inTurn(() => open(Number($("searches").value)));
$("new-search").onclick = inTurn(async () => open(await rename("search")));
$("rename-search").onclick = inTurn(async () => open(await rename("search", task.number, $("searches").selectedOptions[0].text)));
$("upload").onchange = inTurn(async () => {
  const form = new FormData();
  for (const file of $("upload").files) form.append("file", file);
  $("upload").value = "";
  await ask("upload", { task: task.number }, form);
  await open();
});
