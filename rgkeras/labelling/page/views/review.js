// Review: every decision, by class, search, doubt or person.

import { $, number, setOptions } from "../dom.js";
import { Sheet } from "../parts/sheet.js";
import { chosenTask } from "../parts/tasks.js";
import { ask } from "../server.js";
import { inTurn, taskOf } from "../state.js";

const ANYONE = "*";
export let deck;
let opened;

function filters() {
  const task = chosenTask($("review-task")), { choices, gone } = taskOf(task);
  const values = choices.map(({ value, name, count }) => [value, `${name} (${number(count)})`]);
  const missing = gone || $("review-which").value === "gone" ? [["gone", `Images that are gone (${number(gone)})`]] : [];
  setOptions($("review-which"), [["all", "All decisions"], ...values, ["doubted", "Doubted by the model"], ...missing]);
  // A name has a mark before it, since the decisions of earlier versions have an empty one.
  const person = $("review-who").value || ANYONE;
  return { task, which: $("review-which").value, by: person === ANYONE ? undefined : person.slice(1) };
}

export async function open() {
  const query = filters();
  const list = async (start, count) => {
    const { people, ...page } = await ask("decisions", { ...query, start, count });
    const names = [...new Set([...people, query.by ?? []].flat())].map((who) => [`=${who}`, `By ${who || "nobody named"}`]);
    setOptions($("review-who"), [[ANYONE, "By anyone"], ...names]);
    return page;
  };
  const ifEmpty = query.which === "doubted" ? "The model doubts none of them." : "There are no such decisions.";
  close();
  opened = JSON.stringify(query);
  deck = new Sheet($("reviewed"), query.task, list, { ifEmpty, areGone: query.which === "gone" });
  await deck.open();
}

export const close = () => deck && (deck.isOpen = false);
export const refresh = () => (JSON.stringify(filters()) === opened ? deck.refresh() : inTurn(open));
export const draw = filters;

$("review-filters").onchange = () => inTurn(open);
