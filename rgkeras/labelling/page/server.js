// Talking to the server. Addresses are relative, so the page works through any forwarded port.

const PATIENCE = 60_000;
const token = new URLSearchParams(location.search).get("token") ?? "";

// The tab's name is stored only between one load and the next, so that a duplicate gets its own.
const tab = sessionStorage.tab ?? crypto.getRandomValues(new Uint32Array(3)).join("");
const take = () => sessionStorage.removeItem("tab");
take();
addEventListener("pageshow", take);
addEventListener("pagehide", () => {
  sessionStorage.tab = tab;
  navigator.sendBeacon(address("leave", { tab }));
});

export const person = { who: "" };

/** A list in `query` repeats its key. */
export function address(route, query = {}) {
  const pairs = Object.entries({ ...query, token }).flatMap(([key, values]) => [values ?? []].flat().map((each) => [key, each]));
  return `api/${route}?${new URLSearchParams(pairs)}`;
}

/** A POST, if there is a body. A fault has the reply's `status`, if there was a reply. */
export async function ask(route, query = {}, body = undefined) {
  const isJson = body && !(body instanceof FormData);
  let reply, answer;
  try {
    reply = await fetch(address(route, { ...query, ...person, tab }), {
      method: body ? "POST" : "GET",
      headers: isJson ? { "Content-Type": "application/json" } : {},
      body: isJson ? JSON.stringify(body) : body,
      signal: AbortSignal.timeout(PATIENCE),
    });
    answer = await reply.json();
  } catch {
    throw new Error("The server did not answer. Try that again.");
  }
  if (!reply.ok) throw Object.assign(new Error(answer.error), { status: reply.status });
  return answer;
}
