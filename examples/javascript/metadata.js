// onnxruntime-web does not give a model's metadata_props, so they are read from the file's bytes.
const METADATA_PROPS = 14;
const [VARINT, LENGTH_DELIMITED] = [0, 2];

export function readMetadata(bytes) {
  const decoder = new TextDecoder();
  for (const [number, entry] of fields(bytes)) {
    if (number !== METADATA_PROPS) continue;
    const [key, value] = [...fields(entry)].map(([, text]) => decoder.decode(text));
    if (key !== "seqdsl") continue;
    const about = JSON.parse(value);
    if (about.format > 1) throw new Error(`the model has format ${about.format}; this code reads 1`);
    return about;
  }
  throw new Error("this is not an ONNX file that seqdsl wrote");
}

/** The number and bytes of each field of a protobuf message that holds text or a message. */
function* fields(bytes) {
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let scale = 1, more = true; more; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      more = bytes[at++] > 127;
    }
    return value;
  };
  while (at < bytes.length) {
    const [tag, size] = [varint(), varint()];
    if (tag % 8 === LENGTH_DELIMITED) yield [tag >> 3, bytes.subarray(at, (at += size))];
    else if (tag % 8 !== VARINT) return;
  }
}
