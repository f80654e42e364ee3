// The list of corrections.
import { get, post, turns } from "./api.js";
import { button, byId, code, element, failure, fill, fillPager, item, line, quiet, small } from "./dom.js";
import { moment } from "./words.js";

const nextTurn = turns();
let offset = 0;
// All that the list on show depends on, or null if it must be fetched.
let version = null;

async function undo({ id, request }) {
  try {
    await post("page/undo", { id });
    byId("undone").textContent = `Undid the correction of “${request}”.`;
    dispatchEvent(new CustomEvent("undone", { detail: id }));
  } catch (error) {
    byId("undone").replaceChildren(failure(error));
  }
  dispatchEvent(new Event("changed"));
}

function correctionItem(each) {
  const source = each.source === "page" ? "by you" : "from the assistant's call";
  return item(
    line(element("span", "", `“${each.request}” → `, code(each.tool)), button("Undo", () => undo(each))),
    small(each.effect),
    small(`${moment(each.time)} · ${source} · was ${each.selected}`));
}

async function load() {
  const isLatest = nextTurn();
  const page = await get("page/corrections", { offset });
  if (!isLatest()) return;
  fill("corrections", page.corrections, (all) => (all.length ? all.map(correctionItem) : [quiet("None yet.")]));
  fillPager("corrections-pages", page, (place) => {
    offset = place;
    byId("corrections").scrollTop = 0;
    load().catch(() => { version = null; });
  });
}

export async function showCorrections(status) {
  const current = JSON.stringify([status.corrections_version, status.catalog_version, status.config_problem]);
  if (version === current) return;
  await load();
  version = current;
}
