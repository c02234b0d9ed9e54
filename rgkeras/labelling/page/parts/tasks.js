// A menu of the labels and the searches. Review, Explore and Finish share its choice.

import { setOptions } from "../dom.js";
import { LABELLING, state } from "../state.js";

export function chosenTask(select) {
  const options = state.tasks.map(({ number, name }) => [number, number === LABELLING ? name : `Search: ${name}`]);
  setOptions(select, options, sessionStorage.task);
  select.hidden = options.length < 2;
  select.oninput = () => (sessionStorage.task = select.value);
  return Number(select.value);
}
