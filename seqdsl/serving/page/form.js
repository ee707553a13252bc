// Names and labels come from users' tables, so they only ever enter the page as text.
const find = (selector) => document.querySelector(selector);
const controls = new Map();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function ask(path, options) {
  const token = find("#token").value.trim();
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(path, { ...options, headers });
  if (response.status === 401) find("#unlock").hidden = false;
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(refusal.error), refusal, { status: response.status });
}

function zeros(schema) {
  return schema.items ? Array(schema.minItems).fill(zeros(schema.items)) : 0;
}

function field(name, schema, position) {
  const examples = schema.examples ?? [JSON.stringify(zeros(schema))];
  const control = element(schema.items ? "textarea" : "input", { value: examples[0] ?? "" });
  const options = examples.map((value) => element("option", { value }));
  const choices = element("datalist", { id: `choices-${position}` }, ...options);
  if (examples.length > 1) control.setAttribute("list", choices.id);
  controls.set(name, { control, isText: schema.type.includes("string") });
  const hint = schema.description ?? (examples.length > 1 ? listed(examples) : "");
  return element("label", {}, element("span", {}, name), control, choices, element("small", {}, hint));
}

function listed(labels) {
  return labels.slice(0, 5).join(", ") + (labels.length > 5 ? ", …" : "");
}

function valueOf({ control, isText }) {
  if (!control.value.trim()) return null;
  try {
    return isText ? control.value : JSON.parse(control.value);
  } catch {
    return control.value; // The service reads numbers such as "1,200", or says why it cannot.
  }
}

function shown(value) {
  if (value?.constructor !== Object) {
    return element("output", {}, typeof value === "string" ? value : JSON.stringify(value));
  }
  const likeliest = Object.entries(value).sort((a, b) => b[1] - a[1]).slice(0, 20);
  const rows = likeliest.map(([label, share]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, label),
      element("td", {}, element("progress", { value: share })),
      element("td", {}, `${(100 * share).toFixed(1)}%`),
    ),
  );
  return element("table", {}, ...rows);
}

async function open() {
  const { info, components } = await ask("openapi.json");
  const { required, properties } = components.schemas.Record;
  document.title = find("h1").textContent = info.title;
  controls.clear();
  find("#fields").replaceChildren(...required.map((name, n) => field(name, properties[name], n)));
  find("#unlock").hidden = true;
  find("#record").hidden = false;
}

async function predict() {
  const record = Object.fromEntries([...controls].map(([name, each]) => [name, valueOf(each)]));
  const body = JSON.stringify(record);
  find("#request").hidden = false;
  find("#request pre").textContent = body;
  find("#answer").replaceChildren();
  for (const [name, value] of Object.entries(await ask("predict", { method: "POST", body }))) {
    find("#answer").append(element("h2", {}, name), shown(value));
  }
}

function report(error) {
  find("#problem").textContent = [error?.message, error?.help].filter(Boolean).join("\n");
  for (const [name, { control }] of controls) control.ariaInvalid = name === error?.column;
}

for (const [form, action] of [["#unlock", open], ["#record", predict]]) {
  find(form).addEventListener("submit", (event) => {
    event.preventDefault();
    action().then(report, report);
  });
}
open().catch((error) => error.status === 401 || report(error));
