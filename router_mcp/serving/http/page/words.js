// The router's terms, in plain words.
import { badge } from "./dom.js";

const SURE = 0.6;

const DECIDED_BY = {
  exact_name: "named in the request",
  model: "by the model",
  retrieval: "by the multilingual model alone",
  fallback: "by your fallback model",
  keywords: "by keywords, without a model",
};

export const percent = (chance) => `${Math.round(chance * 100)}%`;
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);

export function moment(seconds) {
  const date = new Date(seconds * 1000);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
}

export function reason({ corrected, decided_by: decidedBy, selected_tool: tool }) {
  if (corrected) return "by your correction";
  return decidedBy === "exact_name" && tool === "none" ? "nothing to choose from" : DECIDED_BY[decidedBy] ?? decidedBy;
}

export function verdictBadge({ status, confidence }) {
  if (status === "unavailable") return badge("server unavailable", "bad");
  if (status === "ambiguous") return badge("close rival", "unsure");
  if (status === "none") return confidence < SURE ? badge("perhaps no tool fits", "unsure") : badge("no tool fits", "idle");
  return confidence < SURE ? badge("a guess", "unsure") : badge("selected", "good");
}

export function modelState({ state, progress }) {
  if (state === "failed") return "no model, so selections go by keywords";
  if (state === "loading") return "model loading";
  return progress ? `indexing tools: ${progress[0]} of ${progress[1]}` : "model ready";
}
