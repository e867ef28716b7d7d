const form = /** @type {HTMLFormElement | null} */ (document.getElementById("filters"));
/** @type {Array<[HTMLElement, string]>} */
const memories = [...document.querySelectorAll(".timeline > li")].map((item) => [item, item.textContent.toLowerCase()]);

/** @returns {void} */
function filter() {
  const { words, kind, active, count } = form.elements;
  /** @type {string[]} */
  const wanted = words.value.toLowerCase().split(/\s+/);
  for (const [item, text] of memories) {
    const hasKind = kind.value === "" || item.dataset.kind === kind.value;
    const hasStatus = !active.checked || item.dataset.status === "active";
    item.hidden = !(hasKind && hasStatus && wanted.every((word) => text.includes(word)));
  }
  count.value = String(memories.filter(([item]) => !item.hidden).length);
  document.getElementById("no-match").hidden = count.value !== "0";
}

/** @returns {void} */
function openLinkedCompaction() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

form?.addEventListener("input", filter);
form?.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", openLinkedCompaction);
openLinkedCompaction();
