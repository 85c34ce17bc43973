// Shows an answer: its text, its citations and its doubts.

import { fileName, h, notice, placeOf } from "./dom.js";
import { markdown, styled } from "./markdown.js";
import { openSource } from "./source.js";

const MARK = /(`[^`]+`|\[(?:\d+|unsupported|unchecked)\])/;

// While it streams in, an answer has only its text.
export function answerText({ text, short, citations = [], claims = [] }) {
  const doubts = claims.filter((claim) => claim.status !== "supported" && text.includes(claim.text));

  function marked(part) {
    const name = part.slice(1, -1);
    if (name === "unsupported" || name === "unchecked") return h("span.badge", {}, name);
    const citation = part.startsWith("[") && citations.find(({ number }) => String(number) === name);
    if (!citation) return styled(part);
    const label = `Source ${name}: ${fileName(citation.document)}`;
    return h("button.cite", { onclick: () => openSource(citation), ariaLabel: label, title: label }, name);
  }

  function plain(part) {
    const doubt = doubts.find((claim) => claim.status === "unsupported" && part.trim() === claim.text);
    return doubt ? h("span.doubted", { title: doubt.reason }, styled(part)) : styled(part);
  }

  const inline = (line) => line.split(MARK).map((part, at) => (at % 2 ? marked(part) : plain(part)));
  const explained = doubts.map((claim) => h("p.notice", {}, h("strong", {}, `${claim.status === "unsupported" ? "Unsupported" : "Unchecked"}: `), `“${claim.text}” `, `(${claim.reason})`));
  return [h(short ? "div.text.short" : "div.text", {}, markdown(text, inline)), explained];
}

export function sourceList(found) {
  const item = (each) => {
    const label = [each.number && h("span.cite", {}, String(each.number)), h("strong", {}, fileName(each.document))];
    const age = each.as_of && `as of ${each.as_of.slice(0, 16).replace("T", " ")} UTC`;
    const detail = h("span.soft", {}, " ", [placeOf(each), age].filter(Boolean).join(" · "));
    return h("li", {}, h("button.link", { onclick: () => openSource(each) }, label, detail));
  };
  return found.length > 0 && h("ul.sources", {}, found.map(item));
}

export function wholeAnswer(answer) {
  const nearest = answer.nearest.length > 0 && h("p.soft", {}, "These came nearest, but do not answer it.");
  return [answerText(answer), nearest, answer.notes.map(notice), sourceList(answer.abstained ? answer.nearest : answer.citations)];
}
