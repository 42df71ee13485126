export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const characters = atob(text);
  return new Uint8Array(characters.length).map((_, index) => characters.charCodeAt(index));
}

export function inflated(packed: ArrayBufferView<ArrayBuffer>): Response {
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")));
}

/** The length of some JSON, that JSON, and then the bytes that it describes. */
export async function inflateWithBytes<Header>(
  packed: ArrayBufferView<ArrayBuffer>,
): Promise<[Header, Uint8Array]> {
  const bytes = new Uint8Array(await inflated(packed).arrayBuffer());
  const end = 4 + new DataView(bytes.buffer).getUint32(0);
  return [JSON.parse(new TextDecoder().decode(bytes.subarray(4, end))), bytes.subarray(end)];
}
