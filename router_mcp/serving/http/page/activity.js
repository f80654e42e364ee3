// What was selected and called lately.
import { tryRequest } from "./answer.js";
import { post } from "./api.js";
import { badge, button, byId, code, element, failure, fill, item, line, quiet, small } from "./dom.js";
import { duration, moment, percent, reason, verdictBadge } from "./words.js";

const OUTCOMES = {
  ok: ["call succeeded", "good"],
  error: ["tool gave an error", "bad"],
  failed: ["server did not answer", "bad"],
  refused: ["call refused", "bad"],
  cancelled: ["call cancelled", "idle"],
  asked: ["tool asked a question", "idle"],
};

function facts(event, ...more) {
  return [moment(event.time), event.router, duration(event.milliseconds), ...more].filter(Boolean).join(" · ");
}

function callItem(event) {
  const tool = event.tool ? code(event.tool) : element("span", "", "An unknown tool");
  return item(line(tool, badge(...OUTCOMES[event.outcome] ?? [event.outcome, "idle"])), small(facts(event)));
}

function selectionItem(event) {
  const isWhole = event.request && !event.request.endsWith("…");
  return item(
    line(code((event.steps.length ? event.steps : [event.selected_tool]).join(", then ")), verdictBadge(event)),
    event.request && element("div", "", `“${event.request}” `, isWhole && button("Try", () => tryRequest(event.request))),
    small(facts(event, percent(event.confidence), reason(event))));
}

function recordingNote({ record, learn, routers }) {
  if (!record) return 'Nothing is recorded for these servers, since their config says "record": false.';
  return routers && !learn ? 'The text of requests is kept only where "learn" is on.' : "";
}

export function showActivity(status) {
  fill("recording", recordingNote(status), (note) => [note]);
  byId("erase").hidden = !status.activity.length;
  fill("recent", status.activity, (events) =>
    events.length ? events.map((each) => (each.kind === "call" ? callItem(each) : selectionItem(each))) : [quiet("None yet.")]);
}

byId("erase").addEventListener("click", () => post("page/erase", {}).then(
  () => dispatchEvent(new Event("changed")),
  (error) => byId("recording").replaceChildren(failure(error)),
));
