// "How was this found?" and "This is wrong".

import { sourceList } from "./answer.js";
import { call } from "./api.js";
import { fileName, fill, h, notice } from "./dom.js";
import { styled } from "./markdown.js";

const STAGES = {
  rewrite: "Searched for", keyword: "By words", vector: "By meaning", fuse: "Combined", rerank: "Reranked", hop: "With links",
  plan: "Next step", read: "Read on", context: "Read", generate: "Written", quote: "Quoted", abstain: "Withheld",
  answer: "In the answer",
};

export function funnel(answer) {
  const isCited = (found) => answer.citations.some((c) => c.document === found.document && c.passage === found.passage);
  const cell = (found, at) => h(isCited(found) ? "i.cited" : "i", { title: `${at + 1}. ${fileName(found.document)} ${found.place}` });
  const row = ({ name, candidates, note, seconds, tokens_in, tokens_out }) => {
    const rank = candidates.findIndex(isCited) + 1;
    const label = `${candidates.length} passages${rank ? `, the cited one at rank ${rank}` : ""}`;
    const tokens = tokens_in ? `${(tokens_in + tokens_out).toLocaleString("en")} tokens, ` : "";
    return [
      h("span", {}, STAGES[name] ?? name),
      candidates.length ? h("span.cells", { role: "img", ariaLabel: label }, candidates.map(cell)) : h("span.soft", {}, note),
      h("span.soft.time", {}, `${tokens}${Math.round(seconds * 1000).toLocaleString("en")} ms`),
    ];
  };
  const legend = "Each box is a passage, the best on the left. The coloured ones are cited in the answer.";
  return h("div.card", {}, h("div.funnel", {}, answer.trace.stages.filter(({ name }) => name !== "cite").map(row)), h("p.soft", {}, legend));
}

export function complaint(asked) {
  const field = h("input", { required: true, ariaLabel: "Expected text", placeholder: "A few words of the document, roughly" });
  const button = h("button.primary", {}, "Find out why");
  const result = h("div", { ariaLive: "polite" });
  async function onsubmit(event) {
    event.preventDefault();
    button.disabled = true;
    try {
      const found = await call("POST", "why", { json: { ...asked, expect: field.value } });
      fill(result, diagnosis(found), saving(asked, field.value));
    } catch (error) {
      fill(result, notice(error.message));
    }
    button.disabled = false;
    result.scrollIntoView({ block: "center" });
  }
  return h("div.card", {}, h("form", { onsubmit }, h("strong", {}, "What should it have found?"), h("div.row", {}, field, button)), result);
}

function diagnosis(found) {
  const rank = (each) => h(each.rank ? "span.badge.calm" : "span.badge", {}, `${STAGES[each.stage] ?? each.stage}: ${each.rank ? `${each.rank} of ${each.of}` : "no"}`);
  const listed = (title, hits) => hits.length > 0 && [h("p.soft", {}, title), sourceList(hits)];
  return [
    h("p", {}, h("strong", {}, found.stage ? `Lost at: ${found.stage}. ` : ""), found.summary),
    found.remedy && h("p", {}, styled(found.remedy)),
    h("div.ranks", {}, found.ranks.map(rank)),
    listed("The text is in", found.evidence.slice(0, 2)),
    listed("It was outranked by", found.outranked_by.slice(0, 3)),
  ];
}

function saving({ question, history }, quote) {
  const earlier = history.filter(({ role }) => role === "user").map(({ content }) => content).slice(-4);
  const button = h("button", {}, "Save as a test case");
  button.onclick = () =>
    call("POST", "cases", { json: { question, quote, earlier } }).then(
      () => button.replaceWith(h("span.soft", {}, "Saved. ", h("code", {}, "openbook eval"), " runs it.")),
      (error) => button.replaceWith(notice(error.message)),
    );
  return h("div.row.end", {}, button);
}
