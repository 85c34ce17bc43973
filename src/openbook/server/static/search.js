// Search, with filters.

import { call } from "./api.js";
import { $, fileName, fill, h, notice, placeOf } from "./dom.js";
import { openSource } from "./source.js";

const form = $("#search form");
const LEAD = 120; // characters before the first matching word
let searching = new AbortController();

const withoutHeadings = ({ text, headings }) => text.split("\n").filter((line) => !headings.includes(line)).join("\n") || text;

function snippet(text, query) {
  const words = (query.match(/[\p{L}\p{N}]{4,}|\p{N}+|\p{Lu}{2,}/gu) ?? []).filter((word) => !/^(what|which|when|where|does|with|that)$/i.test(word));
  if (!words.length) return text;
  const pattern = new RegExp(`(${words.join("|")})`, "iu");
  const start = text.lastIndexOf(" ", text.search(pattern) - LEAD) + 1;
  return [start > 0 && "… ", text.slice(start).split(pattern).map((part, at) => (at % 2 ? h("mark", {}, part) : part))];
}

form.onsubmit = async (event) => {
  event.preventDefault();
  searching.abort();
  const { signal } = (searching = new AbortController());
  const query = form.query.value;
  // A value may hold spaces, so a filter ends only where the next key starts.
  const where = form.where.value.trim().split(/[\s;]+(?=[\w.-]+\s*(?:[!<>]?=|[<>]))/).filter(Boolean);
  const card = (hit) => {
    const title = [h("strong", {}, fileName(hit.document)), h("span.soft", {}, " ", placeOf(hit))];
    return h("div.card.hit", {}, h("button.link", { onclick: () => openSource(hit) }, title, h("p", {}, snippet(withoutHeadings(hit), query))));
  };
  fill($("#hits"), h("p.soft", {}, "Searching…"));
  try {
    const { hits } = await call("POST", "search", { json: { query, where, mode: form.mode.value }, signal });
    fill($("#hits"), hits.length ? hits.map(card) : h("p.soft", {}, "Nothing matches."));
  } catch (error) {
    if (!signal.aborted) fill($("#hits"), notice(error.message));
  }
};
