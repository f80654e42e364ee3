// The list of all tools.
import { get, turns } from "./api.js";
import { brief, byId, fill, fillPager, quiet } from "./dom.js";
import { rights, toolItem } from "./tool.js";
import { counted } from "./words.js";

const nextTurn = turns();
let offset = 0;
// The version of the catalog that is on show, or null if it must be fetched.
let version = null;

async function load() {
  const isLatest = nextTurn();
  const page = await get("page/tools", { query: byId("search").value, offset });
  if (!isLatest()) return;
  const all = counted(page.total, "tool");
  byId("found").textContent = page.found === page.total ? all : `${page.found} of ${all}`;
  const opened = new Set([...byId("catalog").querySelectorAll(".tool[open]")].map((each) => each.dataset.name));
  fill("catalog", page.tools, (tools) => tools.length ? tools.map((tool) => toolItem(tool, rights(tool))) : [quiet("No tools.")]);
  for (const each of byId("catalog").querySelectorAll(".tool")) each.open = opened.has(each.dataset.name);
  fillPager("catalog-pages", page, turnTo);
}

function turnTo(place) {
  offset = place;
  byId("catalog").scrollTop = 0;
  load().catch(() => { version = null; });
}

export async function showCatalog({ catalog_version: current, servers, unlisted = [] }) {
  const missing = servers.filter((server) => unlisted.includes(server.name) && server.state !== "skipped");
  fill("unlisted", missing, () => missing.map(({ name, problem }) =>
    brief(problem ? `The tools of ${name} are missing here: ${problem}` : `Asking ${name} for its tools…`)));
  if (version === current) return;
  await load();
  version = current;
}

byId("search").addEventListener("input", () => turnTo(0));
