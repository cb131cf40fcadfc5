"use strict";

const PAGE_SIZE = 50;
const byId = (id) => document.getElementById(id);
const strings = JSON.parse(byId("strings").textContent);
const root = document.documentElement;

function setUpTheme() {
  const button = byId("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = (isDark) => {
    root.dataset.theme = isDark ? "dark" : "light";
    button.setAttribute("aria-pressed", isDark);
  };
  apply(system.matches);
  system.addEventListener("change", () => apply(system.matches));
  button.addEventListener("click", () => apply(root.dataset.theme !== "dark"));
}

function setUpCopying() {
  let timer;
  document.addEventListener("click", async (event) => {
    const code = event.target.closest(".copy")?.previousElementSibling;
    if (!code) return;
    const toast = byId("toast");
    try {
      await navigator.clipboard.writeText(code.textContent);
      toast.textContent = strings.copied;
    } catch {
      getSelection().selectAllChildren(code);
      toast.textContent = strings.selected;
    }
    clearTimeout(timer);
    timer = setTimeout(() => toast.replaceChildren(), 2500);
  });
}

/** Show the section that the address names, so that reloading and going back both work. */
function showSection() {
  const links = [...document.querySelectorAll("nav a")];
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.ariaCurrent = link === current ? "page" : null;
    byId(link.hash.slice(1)).hidden = link !== current;
  }
}

/** Case, width, backticks and bold do not matter. A Chinese keyboard types full-width letters. */
const fold = (text) => text.normalize("NFKC").toLowerCase().replace(/`|\*\*/g, "");
const isChinese = (word) => /^\p{Script=Han}/u.test(word);

/** Split a query at spaces and, since Chinese has none, wherever the script changes. */
function wordsOf(query) {
  const words = fold(query).match(/\p{Script=Han}+|[^\s\p{Script=Han}]+/gu) ?? [];
  // A pasted line brings its bullet or its table's bars, which the page draws and does not spell.
  const spelt = words.filter((word) => !/^([-+*>#|,.:;。、]+|\d+[.)])$/.test(word));
  return spelt.length ? spelt : words;
}

/** Return each two neighbouring characters of a run of Chinese. Any other word stays whole. */
function pairsOf(word) {
  const characters = [...word];
  if (!isChinese(word) || characters.length < 3) return [word];
  return characters.slice(1).map((character, index) => characters[index] + character);
}

/** A run of Chinese may be several words, so the text need only hold each character beside a neighbour. */
function holds(text, pairs) {
  const found = pairs.map((pair) => text.includes(pair));
  return found[0] && found.at(-1) && found.every((isFound, index) => isFound || found[index + 1]);
}

/** Split Chinese by the browser's dictionary, which also knows the words of one character. */
function dictionaryWords(word) {
  if (!isChinese(word) || !Intl.Segmenter) return [word];
  return [...new Intl.Segmenter("zh", { granularity: "word" }).segment(word)].map((part) => part.segment);
}

function readEntries() {
  const characters = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"' };
  const textOf = (html) => html.replace(/<[^>]*>|&\w+;/g, (markup) => characters[markup] ?? "");
  return JSON.parse(byId("rows").textContent).map(([html, heading, path, line, role, kind, date, id, marks, fate]) => ({
    html, heading, path, line, role, kind, date, id, marks, fate,
    searched: fold(`${textOf(html)}\n${heading}\n${path}\n${date}`),
  }));
}

function matches(entry, { terms, role, kind, given, from, to }) {
  return (
    (!role || entry.role === role) &&
    (!kind || entry.kind === kind || entry.marks.includes(kind)) &&
    (!given || (entry.fate === "given") === (given === "yes")) &&
    (!from || entry.date >= from) &&
    (!to || (entry.date && entry.date <= to)) &&
    terms.every((pairs) => holds(entry.searched, pairs) || [entry.id, `#${entry.id}`].includes(pairs[0]))
  );
}

function entryElement(entry, fields, fates) {
  const item = byId("entry").content.firstElementChild.cloneNode(true);
  const nameIn = (select, value) => [...select.options].find((option) => option.value === value).text;
  const role = nameIn(fields.role, entry.role);
  const kind = nameIn(fields.kind, entry.kind);
  item.classList.add(`role-${entry.role}`, ...entry.marks);
  item.querySelector(".role").textContent = role;
  item.querySelector("time").textContent = entry.date;
  item.querySelector(".section").textContent = entry.heading;
  item.querySelector(".note").innerHTML = entry.html; // Escaped when the page was written.
  const place = item.querySelector(".place");
  place.textContent = `${entry.path}:${entry.line} · #${entry.id}`;
  const tags = entry.marks.map((mark) => strings.marks[mark]);
  for (const textContent of entry.kind === "other" || kind === role ? tags : [kind, ...tags]) {
    place.append(Object.assign(document.createElement("span"), { className: "tag", textContent }));
  }
  const className = entry.fate === "given" ? "fate tag good" : "fate";
  place.append(Object.assign(document.createElement("span"), { className, textContent: fates[entry.fate] ?? "" }));
  return item;
}

function highlight(list, words) {
  if (!CSS.highlights) return;
  const found = new Highlight();
  const walker = document.createTreeWalker(list, NodeFilter.SHOW_TEXT);
  while (words.length && walker.nextNode()) {
    const node = walker.currentNode;
    const text = node.data.toLowerCase();
    if (text.length !== node.length || !node.parentElement.closest(".note, .section")) continue;
    for (const word of words) {
      for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + word.length)) {
        found.add(new StaticRange({
          startContainer: node, startOffset: at, endContainer: node, endOffset: at + word.length,
        }));
      }
    }
  }
  CSS.highlights.set("found", found);
}

/** Every entry is searched, but only a page of them is drawn at a time. */
function setUpSearch() {
  const form = byId("filters");
  const list = byId("results");
  const fields = Object.fromEntries([...form.elements].map((field) => [field.name, field]));
  const entries = readEntries();
  const fates = JSON.parse(byId("fates").textContent);
  let words = [];
  let found = [];

  function drawMore() {
    const drawn = list.childElementCount;
    const items = found.slice(drawn, drawn + PAGE_SIZE).map((entry) => entryElement(entry, fields, fates));
    list.append(...items);
    byId("more").hidden = list.childElementCount === found.length;
    highlight(list, words);
    return items[0];
  }

  function find(queryWords) {
    const wanted = { terms: queryWords.map(pairsOf), ...Object.fromEntries(new FormData(form)) };
    words = wanted.terms.flat();
    found = entries.filter((entry) => matches(entry, wanted));
  }

  function search() {
    const queryWords = wordsOf(fields.query.value);
    find(queryWords);
    if (!found.length && queryWords.some(isChinese)) find(queryWords.flatMap(dictionaryWords));
    byId("count").textContent = strings.count
      .replace("{shown}", found.length.toLocaleString("en"))
      .replace("{total}", entries.length.toLocaleString("en"));
    byId("no-match").hidden = found.length > 0;
    list.replaceChildren();
    drawMore();
  }

  // Pinyin that is still being composed is not yet a query.
  form.addEventListener("input", (event) => event.isComposing || search());
  form.addEventListener("compositionend", search);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => setTimeout(() => (search(), fields.query.focus())));
  byId("more").addEventListener("click", () => drawMore().focus());
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
    event.preventDefault();
    history.pushState(null, "", "#entries");
    showSection();
    fields.query.focus();
    fields.query.select();
  });
  search();
}

function setUpSections() {
  for (const link of document.querySelectorAll("nav a")) {
    link.addEventListener("click", (event) => {
      event.preventDefault(); // Following the link would scroll the header away.
      history.pushState(null, "", link.hash);
      showSection();
      scrollTo(0, Math.min(scrollY, document.querySelector("header").offsetHeight));
    });
  }
  addEventListener("hashchange", showSection);
  showSection();
}

root.classList.add("has-script");
setUpTheme();
setUpCopying();
setUpSections();
if (byId("rows")) setUpSearch();
