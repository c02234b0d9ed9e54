// Finish: the decisions as a table, and the command that trains on it.

import { $, ask, closeUp, inTurn, make, Task } from "./common.js";

async function download(task) {
  const { file, text, command } = await ask("finish", { task }, {});
  make("a", { download: file, href: URL.createObjectURL(new Blob([text], { type: "text/csv" })) }).click();
  $("command").textContent = command;
  $("next").hidden = false;
}

export async function open() {
  const { searches } = await Task.open(0);
  const tasks = [[0, "The labels"], ...searches.map(([number, name]) => [number, `The search “${name}”`])];
  $("downloads").replaceChildren(...tasks.map(([number, text]) => make("button", { onclick: inTurn(() => download(number)) }, text)));
  $("next").hidden = true;
  draw();
}

export const draw = () => closeUp(undefined);
export const action = () => undefined;
