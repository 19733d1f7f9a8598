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
    const own = area.closest("details")?.querySelector("button");
    if (own) own.click();
    else if (!area.form.querySelector("button:disabled")) area.form.requestSubmit();
  }
});

// The server carries a form out once, however often it comes. This spares it the repeats, and shows that it is on its way.
const RESEND_AFTER_MS = 15000;
const TYPED = "textarea, input[type=text]";
const NAMES_THE_SENDING = "[name=csrfmiddlewaretoken], [name=key]";

function setSending(form, isSending) {
  form.ariaBusy = isSending ? "true" : null;
  for (const box of form.querySelectorAll(TYPED)) box.readOnly = isSending; // More words would leave with the page.
}

on("submit", "form[method=post]", (form, event) => {
  if (event.defaultPrevented) return;
  if (form.ariaBusy) return event.preventDefault();
  setSending(form, true);
  setTimeout(() => setSending(form, false), RESEND_AFTER_MS);
  if (form.querySelector(TYPED)) {
    const names = [...form.querySelectorAll(NAMES_THE_SENDING)].map((input) => input.value);
    history.replaceState({ form: [...document.forms].indexOf(form), names }, "");
  }
  if (form.enctype === "multipart/form-data") form.querySelector("progress").hidden = false;
});

// Back restores a page as it was left, in the middle of sending.
addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form[aria-busy]")) setSending(form, false);
  // If it fetched the page anew, the browser types the same words in again. Those are still the same sending.
  if (history.state && performance.getEntriesByType("navigation")[0]?.type === "back_forward") {
    const inputs = document.forms[history.state.form]?.querySelectorAll(NAMES_THE_SENDING) ?? [];
    inputs.forEach((input, place) => (input.value = history.state.names[place] ?? input.value));
  }
  for (const bar of document.querySelectorAll("form[enctype] progress")) bar.hidden = true;
  for (const zone of document.querySelectorAll("[data-drop]")) choose(zone, [...filesOf(zone).files]);
});

// Sending one form reloads the page, which would lose what has been typed for another, such as a chat's next message.
on("submit", "main form", (form, event) => {
  if (event.defaultPrevented) return;
  const boxes = [...document.querySelectorAll("textarea[id]")].filter((box) => box.form !== form && box.value !== box.defaultValue);
  sessionStorage.drafts = JSON.stringify(boxes.map((box) => [location.pathname, box.id, box.value]));
});
addEventListener("pageshow", () => {
  for (const [path, id, text] of JSON.parse(sessionStorage.drafts ?? "[]")) {
    const box = path === location.pathname && document.getElementById(id);
    if (!box) continue;
    box.value = text;
    box.closest("details")?.setAttribute("open", "");
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
  sessionStorage.removeItem("drafts");
});

on("input", "[data-relabel]", (box) => {
  const button = document.querySelector(box.dataset.relabel);
  button.dataset.label ??= button.textContent;
  button.textContent = box.value === box.dataset.shown ? button.dataset.label : button.dataset.changedLabel;
});

// A form that comes back refused has lost its files, so the browser asks for this field first.
function requireUnlessTicked() {
  for (const box of document.querySelectorAll("[data-instead-of]")) {
    const field = box.form.elements[box.dataset.insteadOf];
    [field.required, field.disabled] = [!box.checked, box.checked];
  }
}
on("change", "[data-instead-of]", requireUnlessTicked);
addEventListener("pageshow", requireUnlessTicked);

// Uploads: files, folders and drops all end up in the form's one file input, and the zone always says what it holds.
const filesOf = (zone) => zone.querySelector("[name=files]");
const pathOf = (file) => (file.droppedAs || file.webkitRelativePath || file.name).replace(/[\r\n]/g, " ");

function choose(zone, files, remark = "") {
  const chosen = new DataTransfer();
  for (const file of files) chosen.items.add(file);
  filesOf(zone).files = chosen.files;
  zone.chosen = files;
  const paths = zone.querySelector("[name=paths]");
  if (paths) paths.value = files.map(pathOf).join("\n");
  const more = files.length > 3 ? ` and ${(files.length - 3).toLocaleString("en")} more` : "";
  const names = files.slice(0, 3).map((file) => file.name).join(", ") + more;
  const use = zone.closest("form").querySelector("textarea") ? ", to be read in place of the text" : "";
  zone.querySelector("output").textContent = `${remark} ${files.length ? `Chosen: ${names}${use}.` : ""}`.trim();
  zone.querySelector("[data-unchoose]").hidden = !files.length;
}

function add(zone, files) {
  const earlier = zone.chosen ?? [];
  if (!files.length) return choose(zone, earlier, "No file of the right kind was there.");
  if (!filesOf(zone).multiple) return choose(zone, files);
  const identity = (file) => `${pathOf(file)} ${file.size} ${file.lastModified}`;
  const again = new Set(files.map(identity));
  choose(zone, [...earlier.filter((file) => !again.has(identity(file))), ...files]);
}

on("click", "[data-unchoose]", (button) => choose(button.closest("[data-drop]"), []));
on("input", "form[enctype] textarea", (area) => {
  const zone = area.form.querySelector("[data-drop]");
  if (zone) choose(zone, []); // The text is newer than the file.
});

const OTHERS_FILES = /\/(\.git|node_modules|site-packages)\//; // No import reads them, and they can be thousands.
const isWanted = (zone, file) =>
  !OTHERS_FILES.test(pathOf(file)) && zone.dataset.drop.split(",").some((suffix) => file.name.toLowerCase().endsWith(suffix));

async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [Object.assign(file, { droppedAs: entry.fullPath.slice(1) })];
  }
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
  add(zone, [...input.files].filter((file) => !input.webkitdirectory || isWanted(zone, file)));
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
  add(zone, files);
});

// Single keys press the control that names them, unless something is being typed.
const PAUSE_MS = 1500;
let typedAhead = null; // What is typed while the next card loads. No key acts on a card that nobody has seen.
let pause = null;

const findOpenBox = () => document.querySelector("#card details[open] textarea");

function goOnTyping(box) {
  box?.focus();
  box?.setSelectionRange?.(box.value.length, box.value.length);
}

function press(key) {
  const control = document.querySelector(`[data-key="${CSS.escape(key.toLowerCase())}"]`);
  control?.click();
  goOnTyping(control?.closest("details")?.querySelector("textarea, [data-focus]"));
  return control;
}

function pauseKeys(isPaused) {
  clearTimeout(pause);
  pause = isPaused ? setTimeout(() => pauseKeys(false), PAUSE_MS) : null;
  document.querySelector("#keys-paused")?.toggleAttribute("hidden", !isPaused);
}

document.addEventListener("keydown", (event) => {
  const opened = event.target.closest("#card details") ?? findOpenBox()?.closest("details");
  if (event.key === "Escape" && opened) {
    opened.open = false;
    event.target.blur();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (typedAhead !== null) {
    if (event.key === "Backspace") typedAhead = typedAhead.slice(0, -1);
    else if (event.key === "Enter") typedAhead += typedAhead && "\n";
    else if (event.key.length !== 1) return;
    else if (!event.repeat) typedAhead += event.key;
    return event.preventDefault();
  }
  if (event.target.matches("textarea, select, input:not([type=checkbox])") || event.repeat) return;
  // While a box is open, letters are meant for it, wherever the focus has gone.
  if (findOpenBox() && /^\S$/u.test(event.key)) goOnTyping(findOpenBox());
  else if (pause) pauseKeys(true);
  else if (press(event.key)) event.preventDefault();
});

// The next card has its buttons in the same places, so the second half of a double click would judge it unseen.
const ignoreSecondClick = (event) => {
  if (event.detail < 2 || !event.target.closest("#card button")) return;
  event.preventDefault();
  event.stopPropagation();
};
document.addEventListener("click", ignoreSecondClick, true);

on("htmx:beforeRequest", "#card", (card) => {
  typedAhead = "";
  card.loading = document.activeElement;
  card.inert = true;
});
document.addEventListener("htmx:afterRequest", () => {
  if (typedAhead === null) return;
  const [typed, card] = [typedAhead, document.querySelector("#card")];
  typedAhead = null;
  if (card) card.inert = false;
  card?.loading?.focus(); // The request failed, so it is the same card.
  if (card && "refused" in card.dataset && !card.loading) {
    const box = card.querySelector("textarea[autofocus]");
    if (!box) return pauseKeys(true);
    box.value += typed.replace(/\n+$/, "");
    return goOnTyping(box);
  }
  if (!typed) return;
  // R, E or C opens its box, which takes the rest. Anything else may be the middle of a sentence.
  const opener = card?.querySelector(`details:not([open]):has(textarea) > [data-key="${CSS.escape(typed[0].toLowerCase())}"]`);
  if (!opener || card.loading) return pauseKeys(true);
  press(typed[0]);
  document.activeElement.value += typed.slice(1).replace(/\n+$/, "");
});

// What a person has unfolded stays open when its part of the page is redrawn.
const unfolded = new Set();
document.addEventListener("toggle", ({ target }) => target.id && unfolded[target.open ? "add" : "delete"](target.id), true);
document.addEventListener("htmx:afterSettle", () => {
  for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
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
