// One tool, which opens to its whole description and its arguments.
import { get } from "./api.js";
import { badge, code, element, failure, item, line, quiet, small } from "./dom.js";

const isObject = (value) => typeof value === "object" && value !== null;
const listOf = (value) => (Array.isArray(value) ? value : []);

function typeOf(schema) {
  if (!isObject(schema)) return "any";
  const choices = listOf(schema.anyOf ?? schema.oneOf);
  if (choices.length) return choices.map(typeOf).join(" or ");
  if (schema.type === "array" && schema.items) return `list of ${typeOf(schema.items)}`;
  return [schema.type ?? String(schema.$ref ?? "any").split("/").pop()].flat().join(" or ");
}

function argumentsOf(schema) {
  const required = listOf(schema?.required);
  return Object.entries(isObject(schema?.properties) ? schema.properties : {}).map(([name, given]) => {
    const each = isObject(given) ? given : {};
    return element("div", "argument",
      code(name), element("span", "quiet", ` ${typeOf(each)}, ${required.includes(name) ? "required" : "optional"}`),
      typeof each.description === "string" && element("div", "prose", each.description),
      Array.isArray(each.enum) && small(`One of ${each.enum.map((value) => JSON.stringify(value)).join(", ")}`),
      "default" in each && small(`Default: ${JSON.stringify(each.default)}`),
      ...argumentsOf(each.items ?? each));
  });
}

function definitionOf({ description, input_schema: schema }) {
  const described = argumentsOf(schema);
  return [
    description ? element("p", "prose", description) : quiet("No description."),
    ...(described.length ? [element("h3", "", "Arguments"), ...described] : [quiet("Its schema names no arguments.")]),
    element("details", "", element("summary", "quiet", "The schema as JSON"), element("pre", "", JSON.stringify(schema, null, 2))),
  ];
}

export function rights(tool) {
  if (tool.changed) return badge("changed", "unsure");
  return element("span", "quiet", tool.needs_approval ? "asks first" : tool.read_only ? "reads" : "may write");
}

export function toolItem(tool, aside) {
  const body = element("div", "definition");
  const summary = element("summary", "",
    line(element("span", "", code(tool.name), tool.title && ` ${tool.title}`), aside),
    tool.description && element("small", "teaser", tool.description));
  const details = element("details", "tool", summary, body);
  details.dataset.name = tool.name;
  details.addEventListener("toggle", async () => {
    if (!details.open) return;
    body.replaceChildren(quiet("Loading…"));
    body.replaceChildren(...await get("page/tool", { name: tool.name }).then(definitionOf, (error) => [failure(error)]));
  });
  return item(details);
}
