// What the views share: talking to the server, pictures, and a task's decisions.

const token = new URLSearchParams(location.search).get("token") ?? "";

export const $ = (id) => document.getElementById(id);

/** Children are added as nodes or as text, never parsed as markup. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const address = (route, query) => `api/${route}?${new URLSearchParams({ ...query, token })}`;

export async function ask(route, query = {}, body = undefined) {
  const isJson = body && !(body instanceof FormData);
  const reply = await fetch(address(route, query), {
    method: body ? "POST" : "GET",
    headers: isJson ? { "Content-Type": "application/json" } : {},
    body: isJson ? JSON.stringify(body) : body,
  }).catch(() => {
    throw new Error("The server does not answer, so that was not saved. Start it again and open its new link.");
  });
  const answer = await reply.json();
  if (!reply.ok) throw Object.assign(new Error(answer.error), { isConflict: reply.status === 409 });
  return answer;
}

let pending = Promise.resolve();

/** Make a handler whose work waits for the work before it, so that fast typing loses nothing. */
export const inTurn = (work) => (...given) => {
  pending = pending.then(async () => {
    try {
      $("message").hidden = true;
      await work(...given);
    } catch (error) {
      Object.assign($("message"), { hidden: false, textContent: error.message });
      if (error.isConflict) dispatchEvent(new Event("stale"));
    }
  });
};

export function source(which) {
  const chosen = [...$("display").children].map((select) => [select.name, select.value]);
  return `${address("picture", which)}&${new URLSearchParams(chosen)}`;
}

export function figure(which, caption, onclick) {
  const image = make("img", { src: source(which), alt: which.id ?? caption, loading: "lazy" });
  const text = caption ? [make("figcaption", { title: caption }, caption)] : [];
  return make("figure", { onclick }, image, ...text);
}

export function closeUp(id) {
  $("closeup").hidden = id === undefined;
  if (id === undefined) return;
  $("large").src = source({ id });
  if ($("name").textContent === id) return;
  $("name").textContent = id;
  $("facts").replaceChildren();
  ask("facts", { id }).then((facts) => {
    const rows = Object.entries(facts).flatMap(([key, value]) => [make("dt", {}, key), make("dd", {}, value)]);
    if ($("name").textContent === id) $("facts").replaceChildren(...rows);
  }, console.warn);
}

/** The labelling, which is task 0, or one search. Its state changes only once the server has saved. */
export class Task {
  static async open(number) {
    const state = await ask("state", { task: number });
    return Object.assign(new Task(), state, { number, decisions: new Map(state.decisions) });
  }

  async decide(id, value, picked) {
    const was = this.decisions.get(id) ?? null;
    await this.#change({ id, value, was, picked });
    this.#history = [...this.#history.slice(-999), { id, value: was, was: value, picked }];
  }

  /** Take back this tab's last decision, and return it. */
  async undo() {
    const last = this.#history.at(-1);
    if (!last) return undefined;
    try {
      await this.#change(last);
    } finally {
      this.#history = this.#history.slice(0, -1);
    }
    return last;
  }

  async #change(change) {
    await ask("decide", { task: this.number }, change);
    this.decisions.delete(change.id);
    if (change.value !== null) this.decisions.set(change.id, change.value);
  }

  get #history() {
    return JSON.parse(sessionStorage.getItem(`${token} ${this.number}`)) ?? [];
  }

  set #history(changes) {
    sessionStorage.setItem(`${token} ${this.number}`, JSON.stringify(changes));
  }
}

export async function rename(kind, number, was) {
  const name = prompt(`Name of the ${kind}`, was);
  return name === null ? undefined : ask("name", {}, { kind, name, number, was });
}
