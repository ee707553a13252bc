// node predict.js MODEL.onnx RECORDS.json
import { readFile } from "node:fs/promises";

import { openModel } from "./scoring.js";

const [modelPath, recordsPath] = process.argv.slice(2);
try {
  if (!recordsPath) throw new Error("usage: node predict.js MODEL.onnx RECORDS.json");
  const model = await openModel(await readFile(modelPath));
  const records = JSON.parse(await readFile(recordsPath, "utf8"));
  console.log(JSON.stringify(await model.predict([records].flat()), null, 2));
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exitCode = 2;
}
