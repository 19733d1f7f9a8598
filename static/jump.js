// Ctrl+K: search, or jump to a page, a project, an employee or a record. Its box exists only while it is open.
"use strict";

function openJump(dialog) {
  dialog.innerHTML = `<form role="search"><input type="search" name="q" autocomplete="off" aria-label="Search or jump"
    placeholder="Search, or type where to go"></form><div class="places"></div><div class="places"></div>
    <p class="muted small">Enter searches everything. The arrows choose a place.</p>`;
  const [form, pages, found] = dialog.children;
  let timer;
  form.action = dialog.dataset.search;
  form.oninput = () => {
    const words = form.q.value.trim();
    const links = [...document.querySelectorAll(".sidebar nav a")];
    const fitting = links.filter((link) => words && link.textContent.toLowerCase().includes(words.toLowerCase()));
    pages.replaceChildren(...fitting.map(({ href, textContent }) => Object.assign(document.createElement("a"), { href, textContent })));
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const reply = await fetch(`${dialog.dataset.places}?${new URLSearchParams({ q: words })}`).catch(() => null);
      const html = reply?.ok && !reply.redirected ? await reply.text() : "";
      if (words === form.q.value.trim()) found.innerHTML = html;
    }, 150);
  };
  dialog.onclose = () => dialog.open || dialog.replaceChildren();
  dialog.onkeydown = (event) => {
    event.stopPropagation(); // No key of the page behind it may act.
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") dialog.close();
    if (!step) return;
    event.preventDefault();
    const stops = [form.q, ...dialog.querySelectorAll("a")];
    stops.at((stops.indexOf(document.activeElement) + step) % stops.length).focus();
  };
  dialog.showModal();
  form.oninput();
}

document.addEventListener("keydown", (event) => {
  const dialog = document.querySelector("#jump");
  if (!dialog || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "k") return;
  event.preventDefault();
  openJump(dialog);
});
document.addEventListener("click", ({ target }) => target.closest("[data-open='#jump']") && openJump(document.querySelector("#jump")));
document.querySelector(".sidebar details:has([aria-current=page])")?.setAttribute("open", "");
