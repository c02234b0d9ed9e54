// Find: examples in, a grid of likely images out, and a better grid after each round.

import { $, make, setOptions } from "../dom.js";
import { pictureAddress } from "../parts/display.js";
import { editName } from "../parts/names.js";
import { Sheet } from "../parts/sheet.js";
import { ask } from "../server.js";
import { act, inTurn, state, taskOf } from "../state.js";

export let deck;
let seed = 0, examples = [];

/** The chosen search's number. There is none until the first example. */
function search() {
  const searches = state.tasks.slice(1).map(({ number, name }) => [number, name]);
  setOptions($("searches"), searches, sessionStorage.search);
  $("searches").hidden = $("edit-search").hidden = !searches.length;
  return searches.length ? Number($("searches").value) : undefined;
}

const madeSearch = async () => deck.task ?? (await act("add", {}, { kind: "search", name: "found" })).number;

export async function open(number = search()) {
  const round = await ask("find", { task: number ?? 0, seed }, {});
  sessionStorage.search = number;
  const unmade = { total: round.ids.length, cards: round.ids.map((id) => ({ id, value: null })) };
  const list = () => (sheet.task ? ask("cards", { task: sheet.task }, { ids: round.ids }) : unmade);
  const sheet = new Sheet($("found"), number, list, { ondecide: madeSearch, ifEmpty: "No image is left that this search has not met." });
  close();
  [deck, examples] = [sheet, round.examples];
  await deck.open();
}

export const close = () => deck && (deck.isOpen = false);

export function refresh() {
  if (deck.task !== search()) return inTurn(open);
  return deck.task && deck.refresh();
}

export function draw() {
  const [approved, declined] = taskOf(deck.task)?.choices.map(({ count }) => count) ?? [0, 0];
  search();
  $("find-status").textContent = approved + examples.length
    ? `${approved} approved and ${declined} declined. Each round learns from them.`
    : "Upload an example, or approve one of these varied images. Then ask for the next round.";
  $("examples").replaceChildren(...examples.map(example));
}

function example([upload, name]) {
  const title = `Stop using ${name} as an example`, onclick = () => inTurn(() => ask("forget", { upload }, {}).then(() => open()));
  const image = make("img", { src: pictureAddress({ upload }), alt: name });
  return make("span", {}, image, make("button", { className: "quiet", title, ariaLabel: title, onclick }, "✕"));
}

function nextRound() {
  seed += 1;
  inTurn(() => open());
}

export const keys = { enter: nextRound };

$("again").onclick = nextRound;
$("searches").onchange = ({ target: { value } }) => inTurn(() => open(Number(value)));
$("new-search").onclick = () => editName("search", undefined, "", open);
$("edit-search").onclick = () => editName("search", deck.task, taskOf(deck.task).name);
$("choose-files").onclick = () => $("upload").click();
$("upload").onchange = () => {
  const form = new FormData();
  for (const file of $("upload").files) form.append("file", file);
  $("upload").value = "";
  inTurn(async () => {
    deck.task = await madeSearch();
    await ask("upload", { task: deck.task }, form);
    await open(deck.task);
  });
};
