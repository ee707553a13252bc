// Scores raw records with a seqdsl model of a table, alike in Node and in a browser.
import { InferenceSession, Tensor } from "onnxruntime-web";

import { readMetadata } from "./metadata.js";

const PACKED_INPUT = "numbers";
const MOST_NUMBER_INPUTS = 64;

export async function openModel(bytes) {
  const about = readMetadata(bytes);
  if (about.arrays.length) throw new Error("this model takes arrays: feed its float32 inputs");
  const session = await InferenceSession.create(bytes);
  return {
    about,
    /** An answer for each record, as Python's `predict_one` gives it. */
    async predict(records) {
      const outputs = await session.run(feeds(about, session.inputNames, records));
      return records.map((_, row) => answer(about, outputs, row));
    },
  };
}

function feeds({ numbers, categories }, inputs, records) {
  const packed = numbers.length > MOST_NUMBER_INPUTS;
  const columns = new Set([...numbers, ...categories].map((column) => column.name));
  const free = new Set(inputs.filter((input) => !packed || input !== PACKED_INPUT));
  const tensors = new Map();
  const add = (column, type, read) => {
    // A column that is named like an output has the prefix input_, until its name is free.
    let input = column.name;
    while (!free.has(input) || (input !== column.name && columns.has(input))) {
      input = `input_${input}`;
    }
    tensors.set(input, new Tensor(type, records.map((record) => read(record, column))));
  };
  if (packed) {
    const values = records.flatMap((record) => numbers.map((column) => number(record, column)));
    tensors.set(PACKED_INPUT, new Tensor("float64", values, [records.length, numbers.length]));
  } else {
    for (const column of numbers) add(column, "float64", number);
  }
  for (const column of categories) add(column, "string", label);
  return Object.fromEntries(tensors);
}

function cell(record, { name }) {
  if (!Object.hasOwn(record, name)) throw new Error(`a record lacks the column "${name}"`);
  return record[name];
}

function number(record, column) {
  const value = cell(record, column) ?? NaN;
  if (typeof value === "number") return value;
  // JavaScript reads a time without a zone as local, so such text is refused.
  const isDate = value instanceof Date || /^\d{4}-\d\d-\d\d(T.+(Z|[-+]\d\d:\d\d))?$/.test(value);
  const seconds = column.date && isDate ? new Date(value).getTime() / 1000 : NaN;
  if (!Number.isNaN(seconds)) return seconds;
  const wanted = column.date ? "an ISO date, with a zone if it has a time" : "a number";
  throw new Error(`column "${column.name}": ${JSON.stringify(value)} is not ${wanted}`);
}

function label(record, column) {
  const value = cell(record, column) ?? "";
  if (typeof value === "boolean") return value ? "True" : "False";
  return Number.isNaN(value) ? "" : String(value);
}

function answer({ targets }, outputs, row) {
  const suffix = (target) => (targets.length > 1 ? `_${target.name}` : "");
  const entries = Object.entries(outputs).map(([name, { type, data }]) => {
    const classes = targets.find((target) => name === `probabilities${suffix(target)}`)?.classes;
    if (!classes) return [name, ({ int64: Number, bool: Boolean })[type]?.(data[row]) ?? data[row]];
    const shares = classes.map((label, n) => [label, data[row * classes.length + n]]);
    return [name, Object.fromEntries(shares)];
  });
  return Object.fromEntries(entries);
}
