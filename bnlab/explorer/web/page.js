// The start of a page that needs no Python.

import { explore } from "./view/explorer.js";

const content = /** @type {HTMLElement} */ (document.getElementById("content"));
const root = /** @type {HTMLElement} */ (document.querySelector("main"));

export const { view } = explore(root, JSON.parse(content.textContent));
