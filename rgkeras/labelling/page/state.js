// The server's state, which every tab follows; and this tab's acts, which go one at a time.

import { $, counted, say } from "./dom.js";
import { ask } from "./server.js";

const POLL = 1000;
export const LABELLING = 0, SKIPPED = 0;
export const state = { revision: -1, tasks: [], undo: null };
export const taskOf = (number) => state.tasks.find((task) => task.number === number);

/** Has "state" when there may be something to draw, and "elsewhere" if the views may no longer match the server. */
export const news = new EventTarget();
const tell = (what) => news.dispatchEvent(new Event(what));

/** Returns whether the revision moved by more than `own`. An answer that was overtaken is dropped. */
function adopt({ revision, tasks, undo }, own = 0) {
  if (revision < state.revision) return false;
  const hasMoved = revision > state.revision + own;
  Object.assign(state, { revision, tasks, undo });
  tell("state");
  return hasMoved;
}

export async function catchUp(isStale = !$("offline").hidden) {
  try {
    const hasMoved = adopt(await ask("state"));
    $("offline").hidden = true;
    if (hasMoved || isStale) tell("elsewhere");
  } catch (fault) {
    const textContent = fault.status ? fault.message : "No connection. If you restarted rgkeras label, open its new link.";
    Object.assign($("offline"), { hidden: false, textContent });
  }
}

export function keepInStep() {
  setTimeout(() => catchUp().then(keepInStep), POLL);
}

let last = Promise.resolve(), waiting = 0;
export const isBusy = () => waiting > 0;

/** Do this after the work before it. Until then, no key decides anything. */
export function inTurn(work) {
  document.body.ariaBusy = ++waiting > 0;
  last = last.then(work).catch((fault) => {
    say(fault.message, true);
    if (fault.status === 409) return catchUp(true);
  });
  return (last = last.then(() => {
    document.body.ariaBusy = --waiting > 0;
    tell("state");
  }));
}

/** The screen changes only once the server has saved. */
export async function act(route, query, body) {
  const answer = await ask(route, query, body);
  unanswered = undefined;
  say("");
  if (adopt(answer, 1)) setTimeout(tell, 0, "elsewhere");
  return answer;
}

/** `seen` has the value that each image was shown with. With no `choice`, they are cleared. */
export const decide = (task, choice, seen, picked) =>
  act("decide", { task }, { seen, picked, choice: choice && [choice.value, choice.name] });

// An undo that may or may not have arrived. The next Z asks for the same one, not the one before.
let unanswered;

/** Returns the image's card, if the act was on one. */
export async function undo() {
  const which = (unanswered ??= state.undo?.act);
  if (!which) return say("You have nothing to undo.");
  try {
    const { what, undone, kept, card } = await act("undo", { act: which }, {});
    if (!undone) say(`Others have built on “${what}”, so it stays.`);
    else say(`Undid “${what}”.${kept ? ` Others had built on ${counted(kept, "part")}, left as is.` : ""}`);
    return card;
  } catch (fault) {
    if (fault.status < 500) unanswered = undefined;
    throw fault;
  }
}
