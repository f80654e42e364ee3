// Everything shown here may come from an upstream, so it only ever enters the page as text nodes.
const REFRESH_MS = 2000;
const byId = (id) => document.getElementById(id);
const percent = (chance) => `${Math.round(chance * 100)}%`;
const shown = new Map();
let token = "";

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const cell = (...children) => element("td", "", ...children);
const shortCell = (...children) => element("td", "short", ...children);
const badge = (word) => element("span", word, word);
const toolCell = (tool) => cell(element("code", "", tool.name), element("small", "", tool.description));

// Rows are left alone while their data is the same, so that a selection of text survives the refresh.
function fill(id, items, cellsOf, whenEmpty) {
  const data = JSON.stringify(items);
  if (shown.get(id) === data) return;
  shown.set(id, data);
  const rows = items.map((item) => element("tr", "", ...cellsOf(item)));
  if (!rows.length && whenEmpty) {
    rows.push(element("tr", "", Object.assign(element("td", "quiet", whenEmpty), { colSpan: 4 })));
  }
  byId(id).replaceChildren(...rows);
}

// The latest selection, which a correction is about.
let tried = null;

async function ask(path, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers })
    .catch(() => Promise.reject(new Error("The router does not answer. Is it still running?")));
  byId("unlock").hidden = response.status !== 401;
  if (response.status === 401) throw new Error(token ? "That is not the token." : "This router needs its token.");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function warn(message) {
  byId("alert").hidden = !message;
  byId("alert").textContent = message ?? "";
}

function serverNotes(server) {
  return [
    server.problem,
    server.restarts && `Restarts: ${server.restarts}`,
    server.changed_tools && `Changed tools: ${server.changed_tools}`,
    server.held_tools && `Tools held until "router-mcp approve": ${server.held_tools}`,
    ...server.warnings,
  ].filter(Boolean).map((note) => element("small", "", note));
}

async function showStatus() {
  const { version, mode, learn, model, servers, recent, config_problem: problem } = await ask("page/status");
  byId("correct").hidden = !(learn && tried);
  const modelText = model.state === "failed" ? `no model (${model.problem})` : `model ${model.state}`;
  byId("summary").textContent = `version ${version} · ${mode} mode · ${modelText}`;
  warn(problem && `The last good config is in force. ${problem}`);
  fill("servers", servers, (server) => [
    cell(server.name), shortCell(badge(server.state)), shortCell(String(server.tools)), cell(...serverNotes(server)),
  ], "No servers. Start the router with --upstream FILE.");
  fill("recent", recent, (each) => [
    shortCell(new Date(each.time * 1000).toLocaleTimeString()),
    cell(each.request),
    cell(element("code", each.status, each.selected_tool), element("small", "", `${each.decided_by}, ${each.milliseconds} ms`)),
    shortCell(percent(each.confidence)),
  ], "None yet.");
}

async function showCatalog() {
  const query = byId("search").value;
  const { total, found, tools } = await ask(`page/tools?${new URLSearchParams({ query })}`);
  if (query !== byId("search").value) return;
  const count = found === total ? `${total} tools` : `${found} of ${total} tools`;
  byId("found").textContent = tools.length < found ? `${count}, the first ${tools.length} shown` : count;
  fill("catalog", tools, (tool) => [
    toolCell(tool), shortCell(tool.changed ? badge("changed") : element("span", "quiet", tool.read_only ? "reads" : "may write")),
  ], "No tools.");
}

async function refresh() {
  await Promise.all([showStatus(), showCatalog()]).catch((error) => warn(error.message));
}

async function select() {
  const verdict = byId("verdict");
  verdict.className = "";
  try {
    const request = byId("request").value;
    const answer = await ask("v1/select", { user_request: request });
    tried = { user_request: request, selected_tool: answer.selected_tool, candidates: answer.candidates.map((each) => each.name) };
    byId("names").replaceChildren(...tried.candidates.map((name) => new Option(name)));
    const name = answer.selected_tool === "none" ? ["no tool fits"] : [element("code", "", answer.selected_tool)];
    verdict.replaceChildren(badge(answer.status), ": ", ...name, ` (${percent(answer.confidence)}, by ${answer.decided_by})`);
    byId("note").textContent = answer.note ?? "";
    fill("candidates", answer.candidates, (each) => [
      toolCell(each),
      shortCell(Object.assign(element("progress", ""), { value: each.confidence }), percent(each.confidence)),
    ]);
  } catch (error) {
    verdict.replaceChildren(element("span", "down", error.message));
    byId("note").textContent = "";
    fill("candidates", [], null);
  }
}

async function correct() {
  const tool = byId("right").value.trim();
  byId("note").textContent = await ask("page/correct", { ...tried, tool })
    .then(() => `Requests like this one will now lean towards ${tool}.`, (error) => error.message);
}

function onSubmit(id, action) {
  byId(id).addEventListener("submit", async (event) => {
    event.preventDefault();
    await action();
    await refresh();
  });
}

onSubmit("try", select);
onSubmit("correct", correct);
onSubmit("unlock", () => { token = byId("token").value.trim(); });
byId("search").addEventListener("input", () => showCatalog().catch((error) => warn(error.message)));
setInterval(() => document.hidden || refresh(), REFRESH_MS);
refresh();
