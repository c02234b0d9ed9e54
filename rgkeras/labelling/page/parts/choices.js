// A button for each class, or for approving and declining.

import { $, make, number, once, redraw } from "../dom.js";
import { LABELLING, SKIPPED, taskOf } from "../state.js";
import { editName } from "./names.js";

const COLOURS = ["#3b82f6", "#f97316", "#10b981", "#d946ef", "#eab308", "#06b6d4", "#ef4444", "#8b5cf6", "#84cc16", "#a16207"];
const VERDICTS = [{ value: 1, name: "approved", key: "a" }, { value: 0, name: "declined", key: "d" }];
const VERBS = { approved: "Approve", declined: "Decline", skipped: "Skip" };

/** A search that has yet to be made has no number. */
export const choicesOf = (task) => taskOf(task)?.choices ?? VERDICTS;

export function colourOf(task, value) {
  if (task !== LABELLING) return value ? "#16a34a" : "#dc2626";
  if (value === SKIPPED) return "#64748b";
  const at = choicesOf(task).findIndex((each) => each.value === value);
  return COLOURS[at] ?? `oklch(0.65 0.15 ${at * 137.5})`;
}

/** The deck's choices. Skipping means nothing outside a queue. */
export const offered = (deck) => choicesOf(deck.task).filter(({ value }) => deck.task !== LABELLING || value !== SKIPPED || deck.skips);

export function drawChoices(deck, choose) {
  const choices = offered(deck), { task } = deck;
  const row = ({ value, name, key }) => {
    const isClass = task === LABELLING && value !== SKIPPED;
    const parts = [make("kbd", { hidden: !key }, key.toUpperCase()), make("span", {}, isClass ? name : VERBS[name]), make("small")];
    const button = make("button", { className: "choice", onclick: once(() => choose({ value, name })) }, ...parts);
    button.style.setProperty("--colour", colourOf(task, value));
    const title = `Rename, merge or remove ${name}`, onclick = () => editName("class", value, name);
    return make("div", {}, button, isClass ? make("button", { className: "quiet edit", title, ariaLabel: title, onclick }, "⋯") : "");
  };
  redraw($("choices"), [task, choices.map(({ count, ...rest }) => rest)], () => choices.map(row));
  for (const [at, each] of $("choices").querySelectorAll("small").entries()) each.textContent = number(choices[at].count ?? 0);
  $("add-class").hidden = task !== LABELLING;
}
