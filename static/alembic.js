// Small conveniences, switched on by data attributes. Every page also works without them.
"use strict";

const on = (type, selector, handler) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handler(element, event);
  });

on("change", "form[data-submit-on-change] select", (select) => select.form.requestSubmit());

on("input", "[data-filter]", (box) => {
  const words = box.value.toLowerCase().split(/\s+/);
  for (const row of document.querySelector(box.dataset.filter).children) {
    row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  }
});
on("keydown", "[data-filter]", (_, event) => event.key === "Enter" && event.preventDefault());

on("change", "[data-tick-all]", (box) => {
  for (const other of box.form.elements) if (other.name === box.dataset.tickAll) other.checked = box.checked;
});

on("click", "[data-copy]", async (button) => {
  const source = document.querySelector(button.dataset.copy);
  getSelection().selectAllChildren(source);
  if (!navigator.clipboard) return; // Plain HTTP. The text is selected, at least.
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = "Copied";
});

on("keydown", "textarea", (area, event) => {
  const sends = event.ctrlKey || event.metaKey || ("enterSubmits" in area.dataset && !event.shiftKey);
  if (event.key === "Enter" && sends && !event.isComposing) {
    event.preventDefault();
    if (!area.form.querySelector("button:disabled")) area.form.requestSubmit();
  }
});

// Uploads: files, folders and drops all end up in the form's one file input.
function choose(zone, files) {
  const chosen = new DataTransfer();
  for (const file of files) chosen.items.add(file);
  zone.querySelector("[name=files]").files = chosen.files;
  const names = files.length === 1 ? files[0].name : `${files.length.toLocaleString("en")} files`;
  zone.querySelector("output").textContent = files.length ? `Chosen: ${names}` : "No file of the right kind was there.";
}

const isWanted = (zone, file) => zone.dataset.drop.split(",").some((suffix) => file.name.toLowerCase().endsWith(suffix));

async function filesUnder(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return files;
    for (const child of batch) files.push(...(await filesUnder(child)));
  }
}

on("change", "[data-drop] input", (input) => {
  const zone = input.closest("[data-drop]");
  choose(zone, [...input.files].filter((file) => !input.webkitdirectory || isWanted(zone, file)));
});
on("dragover", "[data-drop]", (zone, event) => {
  event.preventDefault();
  zone.classList.add("over");
});
on("dragleave", "[data-drop]", (zone) => zone.classList.remove("over"));
on("drop", "[data-drop]", async (zone, event) => {
  event.preventDefault();
  zone.classList.remove("over");
  const items = [...event.dataTransfer.items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const files = [];
  for (const [entry, file] of items) {
    if (entry?.isDirectory) files.push(...(await filesUnder(entry)).filter((found) => isWanted(zone, found)));
    else if (file) files.push(file);
  }
  choose(zone, files);
});
on("submit", "form[enctype]", (form) => (form.querySelector("progress").hidden = false));

// Single keys press the control that names them, unless something is being typed.
document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (event.key === "Escape" && event.target.closest("#card details")) {
    event.target.closest("details").open = false;
    event.target.blur();
  }
  if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  control.click();
  const box = control.closest("details")?.querySelector("textarea");
  box?.focus();
  box?.setSelectionRange(box.value.length, box.value.length);
});

on("click", "[data-fill]", (button) => {
  const box = document.querySelector(button.dataset.fill);
  box.value = button.value;
  box.focus();
  box.dispatchEvent(new Event("input", { bubbles: true }));
});

// A request that fails swaps nothing in, so say that it did. The next one that gets through clears it.
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const notice = document.querySelector("#trouble");
  if (notice && detail.xhr.status) notice.hidden = detail.xhr.status < 500;
});
document.addEventListener("htmx:sendError", () => (document.querySelector("#trouble").hidden = false));

// Keep a growing reply in view, unless the person has scrolled up to read.
document.addEventListener("htmx:beforeSwap", (event) => {
  const page = document.documentElement;
  if (event.target.matches("[data-follow]") && page.scrollHeight - page.scrollTop - page.clientHeight < 240) {
    requestAnimationFrame(() => page.scrollTo(0, page.scrollHeight));
  }
});
