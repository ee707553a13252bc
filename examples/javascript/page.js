import { openModel } from "./scoring.js";

const [records, button, result] = ["textarea", "button", "pre"].map((tag) =>
  document.querySelector(tag),
);
const showError = (error) => (result.textContent = `error: ${error.message}`);

async function start() {
  const response = await fetch("model.onnx");
  if (!response.ok) throw new Error("copy a run's model.onnx into this page's folder");
  const model = await openModel(new Uint8Array(await response.arrayBuffer()));
  const typical = [
    ...model.about.numbers.map((column) => [column.name, column.fill]),
    ...model.about.categories.map((column) => [column.name, column.labels[0] ?? null]),
  ];
  records.value = JSON.stringify(Object.fromEntries(typical), null, 2);

  async function predict() {
    result.textContent = "";
    const answers = await model.predict([JSON.parse(records.value)].flat());
    result.textContent = JSON.stringify(answers, null, 2);
  }
  button.addEventListener("click", () => predict().catch(showError));
  button.disabled = false;
}

start().catch(showError);
