// Adding, renaming, merging and removing classes and searches. Z undoes any of it.

import { $, say, setOptions } from "../dom.js";
import { act, inTurn, LABELLING, news, SKIPPED, taskOf } from "../state.js";

async function change(route, body) {
  const answer = await act(route, {}, body);
  news.dispatchEvent(new Event("elsewhere"));
  return answer;
}

/** With no `number`, it names a new one, and passes that one's number to `onadd`. */
export function editName(kind, number, name = "", onadd = undefined) {
  const of = [number, name], isNew = number === undefined;
  const others = taskOf(LABELLING).choices.filter(({ value }) => kind === "class" && ![SKIPPED, number].includes(value));
  $("edit-title").textContent = isNew ? `New ${kind}` : `The ${kind} “${name}”`;
  $("edit-name").value = name;
  $("edit-save").textContent = isNew ? "Add" : "Rename";
  $("edit-remove").textContent = kind === "class" ? "Remove it and its labels" : "Delete this search";
  $("edit-remove").hidden = isNew;
  $("edit-merging").hidden = !others.length;
  setOptions($("edit-into"), others.map((each) => [each.value, each.name]));

  const remove = (into) => change("remove", { kind, of, into }).then(({ undo }) => say(`${undo.what}. Z undoes that.`));
  $("edit").onsubmit = ({ submitter }) => {
    const typed = $("edit-name").value, into = others[$("edit-into").selectedIndex];
    const work = {
      save: async () => (isNew ? onadd((await act("add", {}, { kind, name: typed })).number) : change("rename", { kind, of, name: typed })),
      merge: () => remove([into.value, into.name]),
      remove: () => remove(),
    }[submitter.value];
    if (work) inTurn(work);
  };
  $("edit").showModal();
  $("edit-name").select();
}

// The field keeps the focus, for the next name.
$("add-class").onsubmit = (event) => {
  event.preventDefault();
  const name = $("new-class").value;
  $("new-class").value = "";
  if (!name) return $("new-class").blur();
  inTurn(() => act("add", {}, { kind: "class", name }).catch((fault) => {
    $("new-class").value ||= name;
    throw fault;
  }));
};
