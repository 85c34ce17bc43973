// The pane that shows a document around a quote.

import { call, request } from "./api.js";
import { $, fileName, fill, h, notice } from "./dom.js";

const AROUND = 3;
const STEP = 12;
const pane = $("#source");
const body = $(".body", pane);
let opener = null;
let loading = new AbortController();

// Takes a citation, a hit, or just a document.
export async function openSource({ document: name, passage = 0, page, quote, text }) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  const wanted = quote ?? text ?? "";
  opener = document.activeElement;
  fill($("h2", pane), fileName(name));
  fill($(".top p", pane), name);
  fill(body, h("p.soft", {}, "Opening…"));
  pane.hidden = false;
  pane.focus();
  try {
    const [picture, passages] = await Promise.all([
      /\.pdf$/i.test(name) && pagePicture(name, page ?? 1, wanted, signal),
      stretch(name, Math.max(passage - AROUND, 0), STEP, signal, { passage, wanted }),
    ]);
    if (signal.aborted) return;
    const parts = h("div", {}, passages);
    const isGone = wanted && !$("mark", parts);
    fill(body, isGone && notice("The document has changed, and no longer has this text here."), picture, parts);
    if (picture) scrollToMarker(picture);
    else $("mark", body)?.scrollIntoView({ block: "center" });
  } catch (error) {
    if (!signal.aborted) fill(body, notice(error.message));
  }
}

export function closeSource() {
  if (pane.hidden) return;
  loading.abort();
  pane.hidden = true;
  opener?.focus();
}

// Without the file at hand there is no picture, and the text has to do.
async function pagePicture(name, page, quote, signal) {
  const response = await request("POST", "picture", { json: { name, page, quote: quote.slice(0, 5000) }, signal }).catch(() => null);
  if (!response) return null;
  const picture = h("img", { src: URL.createObjectURL(await response.blob()), alt: `Page ${page}, with the quote highlighted` });
  picture.onclick = () => picture.classList.toggle("zoomed");
  await picture.decode();
  URL.revokeObjectURL(picture.src);
  return picture;
}

function scrollToMarker(picture) {
  const context = new OffscreenCanvas(60, 100).getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(picture, 0, 0, 60, 100);
  const { data } = context.getImageData(0, 0, 60, 100);
  const first = data.findIndex((red, at) => at % 4 === 0 && red - data[at + 2] > 40 && red - data[at + 1] < 25);
  body.scrollTop = (Math.max(first, 0) / data.length) * picture.height - body.clientHeight / 3;
}

function passageText({ text, blocks, place }, wanted) {
  const from = wanted ? text.indexOf(wanted) : -1;
  let end = 0;
  const shown = (blocks.length ? blocks : [["paragraph", text]]).map(([kind, own]) => {
    const start = text.indexOf(own, end);
    end = start + own.length;
    const [first, last] = from < 0 ? [0, 0] : [from, from + wanted.length].map((at) => Math.max(at - start, 0));
    const marked = own.slice(first, last);
    return h(`p.${kind}`, {}, marked ? [own.slice(0, first), h("mark", {}, marked), own.slice(last)] : own);
  });
  return h("div.passage", {}, h("span.soft", {}, place), shown);
}

async function stretch(name, start, count, signal, { passage, wanted, goesOn = "both" }) {
  const found = await call("GET", "document", { query: { name, start, count }, signal });
  const more = (label, from, most, direction) => {
    const button = h("button.quiet", {}, label);
    const show = (parts) => button.replaceWith(h("div", {}, parts));
    button.onclick = () => stretch(name, from, most, signal, { goesOn: direction }).then(show, (error) => show(notice(error.message)));
    return button;
  };
  const shown = (part) => passageText(part, part.passage === passage ? wanted : "");
  const earlier = Math.max(start - STEP, 0);
  return [
    goesOn === "both" && found.document.problem && notice(`This document ${found.document.problem}.`),
    goesOn !== "later" && start > 0 && more("Show earlier text", earlier, start - earlier, "earlier"),
    found.passages.map(shown),
    goesOn !== "earlier" && start + count < found.document.passages && more("Show more", start + count, STEP, "later"),
  ];
}

$(".top button", pane).onclick = closeSource;
addEventListener("keydown", (event) => event.key === "Escape" && !$("dialog[open]") && closeSource());
