// Everything on the page may come from an upstream, so it only ever enters as text nodes.
const BRIEF_CHARS = 140;
const shown = new WeakMap();

export const byId = (id) => document.getElementById(id);

// Children that are false, null, undefined or empty are left out.
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

export const code = (text) => element("code", "", text);
export const small = (...children) => element("small", "", ...children);
export const quiet = (text) => element("p", "quiet", text);
export const line = (...children) => element("div", "line", ...children);
export const item = (...children) => element("div", "item", ...children);

// A state is told by its words. The style adds a sign and a colour for the tone: good, unsure, bad or idle.
export const badge = (words, tone) => element("span", `badge ${tone}`, words);

export function button(label, action, disabled = false) {
  return Object.assign(element("button", "plain", label), { type: "button", onclick: action, disabled });
}

// A long text opens from its beginning.
export function brief(text) {
  if (text.length <= BRIEF_CHARS) return small(text);
  const sentence = text.slice(0, BRIEF_CHARS).match(/^.{20,}\.(?= )/s);
  const start = sentence?.[0] ?? text.slice(0, BRIEF_CHARS).replace(/\s+\S*$/, "");
  return element("details", "brief", element("summary", "", start), text.slice(start.length));
}

// What is shown stays while its data is the same, so that focus, open details and selected text survive a refresh.
export function fill(id, data, draw) {
  const node = byId(id), json = JSON.stringify(data);
  if (shown.get(node) === json) return;
  shown.set(node, json);
  node.replaceChildren(...draw(data).filter(Boolean));
}

export function fillPager(id, { found, offset, page_size: size }, turnTo) {
  fill(id, [found, offset], () => found <= size ? [] : [
    button("Previous", () => turnTo(Math.max(offset - size, 0)), offset === 0),
    element("span", "quiet", `${offset + 1} to ${Math.min(offset + size, found)} of ${found}`),
    button("Next", () => turnTo(offset + size), offset + size >= found),
  ]);
}

// A message about a lost connection is marked, so that it can be taken away when the router is back.
export const failure = (error) => element("span", error.isOutage ? "outage" : "", badge(error.message, "bad"));

export function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}
