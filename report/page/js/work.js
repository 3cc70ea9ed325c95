// @ts-check
"use strict";
// What a technician does on the page: tick off a job, and copy a command.

/**
 * Keeps the work list's ticks in the browser, by the run and by what each stands for.
 * A browser that refuses storage keeps them only until the page is left.
 */
function keepTicks() {
  const name = `rdmarun ticks ${byId("packed").dataset.run}`;
  const boxes = /** @type {HTMLInputElement[]} */ (all(".job input"));
  const jobs = boxes.map((box) => [box.closest(".job")?.querySelector("code")?.textContent, box.closest("tr, h3")?.textContent].join(" "));
  /** @returns {Record<string, boolean>} */
  function stored() {
    try {
      return JSON.parse(localStorage.getItem(name) ?? "{}") ?? {};
    } catch {
      return {};
    }
  }
  const ticks = stored();
  boxes.forEach((box, i) => {
    box.checked = ticks[jobs[i]] === true;
    box.onchange = () => {
      try {
        localStorage.setItem(name, JSON.stringify({ ...stored(), [jobs[i]]: box.checked }));
      } catch {
        box.title = "This browser does not keep ticks";
      }
    };
  });
}

/**
 * Copies by selecting, since navigator.clipboard is missing where a page is served without TLS.
 * @param {HTMLElement} button
 */
function copyCommand(button) {
  getSelection()?.selectAllChildren(button.previousElementSibling ?? button);
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}
