// Asks the router. The token and the chosen servers last as long as the tab.
const PATIENCE_MS = 5000;

export const remember = (name, value) => sessionStorage.setItem(name, value);

// `router-mcp ui` puts the token after the #, which is never sent to a server.
export function takeTokenFromAddress() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  remember("token", token);
  history.replaceState(null, "", location.pathname);
}

const outage = (message, more) => Object.assign(new Error(message), { isOutage: true, ...more });

async function ask(path, query, options) {
  const token = sessionStorage.getItem("token");
  // A header can't hold other characters, and trying would look like a lost connection.
  const headers = /^[ -~]+$/.test(token ?? "") ? { Authorization: `Bearer ${token}` } : {};
  const search = new URLSearchParams({ setup: sessionStorage.getItem("setup") ?? "", ...query });
  let response, answer;
  try {
    response = await fetch(`${path}?${search}`, { headers, ...options });
    answer = await response.json();
  } catch (error) {
    throw outage(error.name === "TimeoutError" ? "The router does not answer." : "The router can't be reached.");
  }
  if (response.status === 401) {
    throw outage(token ? "That is not the token." : "This router needs its token.", { isLocked: true });
  }
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export const get = (path, query) => ask(path, query, { signal: AbortSignal.timeout(PATIENCE_MS) });

// With no time limit, since a selection may wait for the model.
export const post = (path, body, signal) => ask(path, {}, { method: "POST", body: JSON.stringify(body), signal });

// Hands out turns. Each is a function that says whether it is still the latest, so that a late answer can be dropped.
export function turns() {
  let latest = 0;
  return () => {
    const own = ++latest;
    return () => own === latest;
  };
}
