// As much Markdown as answers use. Links and images are left as the text that they are.

import { h } from "./dom.js";

const ITEM = /^\s*(?:[-*+•]|(\d+)[.)])\s+/;
const BLOCKS = [
  [/^>/, (lines, inline) => h("blockquote", {}, markdown(lines.map((line) => line.replace(/^> ?/, "")).join("\n"), inline))],
  [ITEM, list],
  [/^ {4}/, (lines) => h("pre", {}, lines.map((line) => line.slice(4)).join("\n"))],
  [/^\s*\||^[^`]* \| /, table],
  [/^#+ /, (lines, inline) => lines.map((line) => h("p", {}, h("strong", {}, inline(line.replace(/^#+ /, "")))))],
  [/\S/, (lines, inline) => h("p", {}, inline(lines.join(" ")))],
];
const FENCE = /^\s*(?:```|~~~)/;

const kindOf = (line) => (FENCE.test(line) ? null : BLOCKS.find(([start]) => start.test(line)));

export function markdown(text, inline) {
  const lines = text.split("\n");
  const blocks = [];
  for (let at = 0; at < lines.length; ) {
    const start = at++;
    if (FENCE.test(lines[start])) {
      while (at < lines.length && !FENCE.test(lines[at])) at++;
      blocks.push(h("pre", {}, lines.slice(start + 1, at++).join("\n")));
    } else if (kindOf(lines[start])) {
      while (at < lines.length && kindOf(lines[at]) === kindOf(lines[start])) at++;
      blocks.push(kindOf(lines[start])[1](lines.slice(start, at), inline));
    }
  }
  return blocks;
}

function list(lines, inline) {
  const items = lines.map((line) => h("li", { value: line.match(ITEM)[1] ?? 0 }, inline(line.replace(ITEM, ""))));
  return h(lines[0].match(ITEM)[1] ? "ol" : "ul", {}, items);
}

function table(lines, inline) {
  const rows = lines.filter((line) => !/^[\s|:-]+$/.test(line)).map((line) => line.replace(/^\s*\|/, "").split("|"));
  const cells = (row) => row.filter((cell, at) => cell || at < row.length - 1).map((cell) => h("td", {}, inline(cell.trim())));
  return h("div.table", {}, h("table", {}, rows.map((row) => h("tr", {}, cells(row)))));
}

export function styled(text) {
  return text.split(/(`[^`]+`|\*\*[^*]+\*\*)/).map((part, at) => {
    if (at % 2 === 0) return part;
    return part.startsWith("`") ? h("code", {}, part.slice(1, -1)) : h("strong", {}, part.slice(2, -2));
  });
}
