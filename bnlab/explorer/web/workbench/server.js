// Asking the server. Every request carries the token of the page's own address.

const token = new URLSearchParams(location.search).get("token") ?? "";

/** @typedef {Record<string, string | number | string[]>} Query */

/** A refusal because the work is no longer as this tab shows it. */
export class ChangedElsewhere extends Error {}

/** @param {string} path @param {Query} query */
export function address(path, query = {}) {
  const entries = Object.entries({ ...query, token }).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, String(value)]),
  );
  return `${path}?${new URLSearchParams(entries)}`;
}

/**
 * A POST if it has a body. A refusal is thrown, in the server's words.
 * @param {string} path @param {Query} query @param {BodyInit} [body]
 */
export async function request(path, query = {}, body) {
  const method = body === undefined ? "GET" : "POST";
  const keepalive = typeof body === "string" && body.length < 10000; // It outlives a reload.
  const response = await fetch(address(path, query), { method, body, keepalive }).catch(() => {
    throw new Error(
      "The workbench has stopped. Your work is kept: start bnlab explore again in the same folder.",
    );
  });
  if (!response.ok)
    throw new (response.status === 409 ? ChangedElsewhere : Error)(await response.text());
  return response;
}

/** @param {Parameters<typeof request>} parts */
export async function json(...parts) {
  return (await request(...parts)).json();
}

/** Hand a file to the browser to save. @param {Blob} content @param {string} name */
export function saveAs(content, name) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(content);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
