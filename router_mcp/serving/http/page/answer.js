// Trying a request, and correcting its answer.
import { get, post, turns } from "./api.js";
import { badge, brief, byId, code, element, failure, onSubmit } from "./dom.js";
import { toolItem } from "./tool.js";
import { percent, reason, verdictBadge } from "./words.js";

const HINT = byId("asked").textContent;
const nextSuggestions = turns();
let canLearn = false;
// The request on show: {request, abort}, and then its `answer`, and the id of a `correction` made to it.
// An answer that arrives for any other is dropped.
let current = null;

export function clearAnswer() {
  current?.abort.abort();
  current = null;
  byId("asked").textContent = HINT;
  for (const id of ["verdict", "note", "candidates", "outcome"]) byId(id).replaceChildren();
  byId("right").value = "";
  offerCorrecting();
}

function verdictOf(part) {
  const tool = part.selected_tool === "none" ? [] : [" ", code(part.selected_tool)];
  return [verdictBadge(part), ...tool, ` ${percent(part.confidence)}`];
}

function candidatesOf({ candidates }) {
  return candidates.map((each) => {
    const bar = Object.assign(element("progress"), { value: each.confidence });
    return toolItem(each, element("span", "chance", bar, percent(each.confidence)));
  });
}

function stepOf(step, place) {
  return element("div", "step",
    element("h3", "", `Step ${place + 1}: ${step.step}`),
    element("p", "", ...verdictOf(step)),
    step.note && brief(step.note),
    element("details", "", element("summary", "quiet", "Candidates"), ...candidatesOf(step)));
}

function showAnswer({ request, answer }) {
  const { steps = [], note } = answer;
  const verdict = steps.length ? [`A task in ${steps.length} steps`] : [...verdictOf(answer), `, ${reason(answer)}`];
  byId("asked").textContent = `For “${request}”:`;
  byId("verdict").replaceChildren(...verdict, ...(answer.provisional ? [" ", badge("provisional", "unsure")] : []));
  byId("note").replaceChildren(...(note && note !== steps[0]?.note ? [brief(note)] : []));
  byId("candidates").replaceChildren(...(steps.length ? steps.map(stepOf) : candidatesOf(answer)));
  // A step's text that was cut short would be the correction of another request.
  const subjects = steps.map((step, place) => [`step ${place + 1}`, place]).filter(([, place]) => !steps[place].step.endsWith("…"));
  byId("subject").replaceChildren(...[...subjects, ["the whole request", ""]].map((each) => new Option(...each)));
  byId("subjects").hidden = !steps.length;
  offerCorrecting();
  suggest();
}

async function select(request) {
  clearAnswer();
  const own = current = { request, abort: new AbortController() };
  byId("asked").textContent = `Selecting for “${request}”…`;
  try {
    own.answer = await post("v1/select", { user_request: request }, own.abort.signal);
    if (own === current) showAnswer(own);
  } catch (error) {
    if (own !== current) return own;
    byId("asked").textContent = `No answer for “${request}”.`;
    byId("verdict").replaceChildren(failure(error));
  }
  dispatchEvent(new Event("changed"));
  return own;
}

export function tryRequest(request) {
  byId("request").value = request;
  byId("request").focus();
  select(request);
}

function whyNotCorrectable({ steps, decided_by: decidedBy, selected_tool: tool }) {
  if (!canLearn) return 'To correct answers, add "learn": true to the "router" object of the config.';
  const isNamed = !steps && decidedBy === "exact_name" && tool !== "none";
  return isNamed ? "This can't be corrected: a request that names a tool always gets it." : "";
}

function offerCorrecting() {
  const obstacle = current?.answer ? whyNotCorrectable(current.answer) : "";
  byId("correct").hidden = !current?.answer || Boolean(obstacle);
  if (byId("uncorrectable").textContent !== obstacle) byId("uncorrectable").textContent = obstacle;
}

export function allowCorrecting(learn) {
  canLearn = learn;
  offerCorrecting();
}

const subjectOf = ({ answer }) => answer.steps?.[byId("subject").value] ?? answer;

async function suggest() {
  const isLatest = nextSuggestions();
  const likely = current?.answer ? subjectOf(current).candidates : [];
  const { tools } = await get("page/tools", { query: byId("right").value }).catch(() => ({ tools: [] }));
  const names = new Set(["none", ...[...likely, ...tools].map((tool) => tool.name)]);
  if (isLatest()) byId("names").replaceChildren(...[...names].map((name) => new Option(name)));
}

async function correct() {
  if (!current?.answer) return;
  let own = current;
  const subject = subjectOf(own);
  byId("outcome").replaceChildren("Saving…");
  try {
    const saved = await post("page/correct", {
      user_request: subject.step ?? own.request,
      selected_tool: subject.selected_tool,
      candidates: subject.candidates.map((each) => each.name),
      tool: byId("right").value.trim(),
    });
    // Asking again shows what the correction has really done.
    if (own === current) own = await select(own.request);
    own.correction = saved.id;
    if (own === current) byId("outcome").replaceChildren(badge("Saved", "good"), ` for “${saved.request}”. ${saved.effect}`);
  } catch (error) {
    if (own === current) byId("outcome").replaceChildren(failure(error));
  }
}

onSubmit("try", () => select(byId("request").value));
onSubmit("correct", correct);
byId("right").addEventListener("input", suggest);
byId("subject").addEventListener("change", suggest);
addEventListener("undone", ({ detail: id }) => {
  if (current?.correction === id || current?.answer?.corrected) select(current.request);
});
