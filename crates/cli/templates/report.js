const form = /** @type {HTMLFormElement | null} */ (document.getElementById("filters"));
const segmenter = Intl.Segmenter && new Intl.Segmenter("zh", { granularity: "word" });
const CHINESE = /(\p{Script=Han}+)/u;
const AROUND_A_WORD = /^[('`‘]+|[?!.:)'`’]+$/g;
const DATE = /^\d{4}-\d\d(-\d\d)?$/;
/** Fewer characters of an id could as well be a word or a number. */
const SHORTEST_ID = 6;

/** @type {(text: string) => string} */
const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize("NFKC").toLowerCase();

/** What is searched is what a memory says, and not the labels, date and id around it. */
const memories = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".timeline > li"))].map((item) => {
  /** @type {(selector: string) => string[]} */
  const texts = (selector) => [...item.querySelectorAll(selector)].map((part) => plain(part.textContent));
  return { item, said: texts(".said").join("\n"), labels: texts(".tag"), day: texts("time")[0], id: texts("code")[0] };
});

/**
 * Chinese has no spaces, so "Redis缓存" is two words.
 * @param {string} query
 * @returns {string[]}
 */
function wordsOf(query) {
  return plain(query).split(/[\s,;"“”、。]+/).flatMap((word) => word.split(CHINESE)).map((word) => word.replace(AROUND_A_WORD, "")).filter(Boolean);
}

/**
 * @param {string} word
 * @returns {(memory: (typeof memories)[number]) => boolean}
 */
function testFor(word) {
  // "12" is not looked for in the middle of "512", nor in a date that a memory mentions.
  const number = /^\d+$/.test(word) && new RegExp(`(?<!\\d|\\d{4}-(\\d\\d-)?)${word}`);
  const pieces = segmenter && CHINESE.test(word) ? [...segmenter.segment(word)].map((piece) => piece.segment) : [word];
  return ({ said, labels, day, id }) =>
    (number ? number.test(said) : pieces.every((piece) => said.includes(piece))) ||
    labels.includes(word) ||
    (DATE.test(word) && day.startsWith(word)) ||
    (word.length >= SHORTEST_ID && id.startsWith(word));
}

/** @returns {void} */
function filter() {
  if (!form) return;
  const [words, kind, active, count] = ["words", "kind", "active", "count"].map(
    (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name)),
  );
  const tests = wordsOf(words.value).map(testFor);
  for (const memory of memories) {
    const hasKind = kind.value === "" || memory.item.dataset.kind === kind.value;
    const hasStatus = !active.checked || memory.item.dataset.status === "active";
    memory.item.hidden = !(hasKind && hasStatus && tests.every((test) => test(memory)));
  }
  count.value = String(memories.filter(({ item }) => !item.hidden).length);
  /** @type {HTMLElement} */ (document.getElementById("no-match")).hidden = count.value !== "0";
}

/**
 * @param {string} hash
 * @returns {void}
 */
function openCompaction(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

form?.addEventListener("input", filter);
form?.addEventListener("submit", (event) => event.preventDefault());
// Going back or reloading fills the form in again, just after these events and with none of its own.
for (const event of ["pageshow", "popstate"]) addEventListener(event, () => setTimeout(filter));
addEventListener("hashchange", () => openCompaction(location.hash));
// A link that is followed twice does not change the address.
for (const link of /** @type {NodeListOf<HTMLAnchorElement>} */ (document.querySelectorAll(".cut a"))) {
  link.addEventListener("click", () => openCompaction(link.hash));
}
openCompaction(location.hash);
