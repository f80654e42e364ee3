// The servers: of this router, or under `router-mcp ui` of each router that is running.
import { badge, brief, element, fill, item, line, quiet, small } from "./dom.js";
import { counted, modelState, moment } from "./words.js";

const TONES = { ready: "good", starting: "unsure", down: "bad" };

function serverItem(server, isCurrent) {
  const notes = [
    server.problem,
    server.restarts && `Restarted ${counted(server.restarts, "time")}.`,
    server.changed_tools && `${counted(server.changed_tools, "tool")} changed; see "router-mcp approve".`,
    server.held_tools && `${counted(server.held_tools, "tool")} held until "router-mcp approve".`,
    ...server.warnings,
  ];
  const state = isCurrent ? badge(server.state, TONES[server.state] ?? "idle") : badge("unknown", "idle");
  return item(
    line(element("span", "", server.name), element("span", "quiet", counted(server.tools, "tool")), state),
    ...(isCurrent ? notes.filter(Boolean).map(brief) : []));
}

function serverItems(servers, isCurrent) {
  return servers.length ? servers.map((server) => serverItem(server, isCurrent)) : [quiet("The config lists no servers.")];
}

const heading = (name, state) => line(element("h3", "", name), state);

function routerGroup(router, isReached) {
  const isCurrent = isReached && router.state === "running";
  const state = isCurrent ? badge("running", "good") : isReached ? badge("not answering", "bad") : badge("unknown", "idle");
  const silence = router.silent_since && `silent since ${moment(router.silent_since)}, so it may be frozen`;
  return element("div", "router",
    heading(router.name, state),
    small([`process ${router.pid}`, `${router.mode} mode`, isCurrent ? modelState(router.model) : silence].filter(Boolean).join(" · ")),
    isCurrent && router.config_problem && brief(`Edits to its config don't apply: ${router.config_problem}`),
    ...serverItems(router.servers, isCurrent));
}

function absentGroup({ key, name }, { setup, record }) {
  const isUnrecorded = key === setup && !record;
  return element("div", "router",
    heading(name, badge(isUnrecorded ? "unknown" : "not running", "idle")),
    small(isUnrecorded ? 'Its config says "record": false.' : "Its client starts it. Restart the client if it is open."));
}

// While the router can't be reached, the last status is shown with no claim about any state.
export function showServers({ servers, routers, setups, setup, record }, isReached) {
  if (!routers) return fill("servers", [servers, isReached], () => serverItems(servers, isReached));
  const absent = setups.filter(({ key }) => isReached && !routers.some((router) => router.setup === key));
  fill("servers", [routers, absent, setup, record, isReached], () => [
    ...routers.map((router) => routerGroup(router, isReached)),
    ...absent.map((each) => absentGroup(each, { setup, record })),
  ]);
}
