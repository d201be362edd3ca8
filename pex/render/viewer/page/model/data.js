// Unpacks the blob that blob.py made.

/** @type {Record<string, Int8ArrayConstructor | Int16ArrayConstructor | Int32ArrayConstructor | Float64ArrayConstructor>} */
const TYPES = { int8: Int8Array, int16: Int16Array, int32: Int32Array, float64: Float64Array };

/** Empty until `load` is done. */
export const content = /** @type {Content} */ ({});

/** @param {string} base64 */
export async function load(base64) {
  const letters = atob(base64);
  const deflated = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) deflated[at] = letters.charCodeAt(at);
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());

  let offset = 4 + new DataView(bytes.buffer).getUint32(0, true);
  /** @param {{$column: string, length: number}} reference */
  function column({ $column, length }) {
    const values = new TYPES[$column](length);
    const [target, size] = [new Uint8Array(values.buffer), values.BYTES_PER_ELEMENT];
    for (let plane = 0; plane < size; plane++) {
      interleave(bytes.subarray(offset, offset + length), target.subarray(plane), size);
      offset += length;
    }
    return values;
  }
  const text = new TextDecoder().decode(bytes.subarray(4, offset));
  Object.assign(content, withColumns(JSON.parse(text), column));
}

/** @param {Uint8Array} plane @param {Uint8Array} target @param {number} size */
function interleave(plane, target, size) {
  for (let at = 0; at < plane.length; at++) target[at * size] = plane[at];
}

/** Lists hold no columns. @param {any} value @param {(reference: any) => Column} column @returns {any} */
function withColumns(value, column) {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return value;
  if (value.$column) return column(value);
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withColumns(member, column)]));
}
