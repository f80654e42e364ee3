// Keeps the page up to date, and says so when it can't.
import { showActivity } from "./activity.js";
import { allowCorrecting, clearAnswer } from "./answer.js";
import { get, remember, takeTokenFromAddress, turns } from "./api.js";
import { showCatalog } from "./catalog.js";
import { showCorrections } from "./corrections.js";
import { byId, fill, onSubmit } from "./dom.js";
import { showServers } from "./servers.js";
import { modelState } from "./words.js";

const REFRESH_MS = 2000;
const nextTurn = turns();
let lastStatus = null;

function warn(message) {
  byId("alert").hidden = !message;
  fill("alert", message, () => [message]);
}

function showSetups({ setups = [], setup }) {
  if (setup) remember("setup", setup);
  byId("setups").hidden = !setups.length;
  fill("setup", [setups, setup], () => setups.map(({ key, name, files }) =>
    Object.assign(new Option(name, key, false, key === setup), { title: files.join(", ") })));
}

function showStatus(status) {
  const { version, mode, model, routers, config_problem: problem } = status;
  const summary = [`version ${version}`, !routers && `${mode} mode`, modelState(model), model.problem];
  fill("summary", summary, () => [summary.filter(Boolean).join(" · ")]);
  warn(problem && `Edits to the config don't apply until this is mended: ${problem}`);
  for (const each of document.querySelectorAll(".outage")) each.remove();
  showSetups(status);
  showServers(status, true);
  showActivity(status);
  allowCorrecting(status.learn);
}

function showOutage(error) {
  const advice = lastStatus?.routers ? 'Is "router-mcp ui" still running?' : "It may be stopped or frozen.";
  warn(error.isLocked || !error.isOutage ? error.message : `${error.message} ${advice}`);
  fill("summary", null, () => ["not connected"]);
  if (lastStatus) showServers(lastStatus, false);
}

async function refresh() {
  const isLatest = nextTurn();
  const status = await get("page/status").catch((error) => error);
  if (!isLatest()) return;
  byId("unlock").hidden = !status.isLocked;
  if (status instanceof Error) return showOutage(status);
  showStatus(lastStatus = status);
  // The next round tries again after an outage.
  await Promise.all([showCatalog(status), showCorrections(status)]).catch((error) => error.isOutage || warn(error.message));
}

async function keepRefreshing() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(keepRefreshing, REFRESH_MS);
  }
}

onSubmit("unlock", () => {
  remember("token", byId("token").value.trim());
  byId("token").value = "";
  refresh();
});
byId("setup").addEventListener("change", () => {
  remember("setup", byId("setup").value);
  clearAnswer();
  refresh();
});
addEventListener("hashchange", () => {
  takeTokenFromAddress();
  refresh();
});
addEventListener("changed", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
takeTokenFromAddress();
keepRefreshing();
