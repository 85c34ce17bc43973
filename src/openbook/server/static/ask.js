// The conversation.

import { answerText, wholeAnswer } from "./answer.js";
import { streamAnswer } from "./api.js";
import { $, counted, fill, h, notice } from "./dom.js";
import { complaint, funnel } from "./explain.js";
import { closeSource } from "./source.js";

const TURNS_SENT = 12;
const form = $("#composer");
let turns = [];
let running = null;

export function showStatus(status) {
  $("#empty").hidden = status.documents > 0;
  $("#deep").hidden = !status.has_chat_model;
  fill($("#holdings"), status.documents > 0 && `${counted(status.documents, "document")}. Every answer quotes its source, or says that there is none.`);
}

function setRunning(controller) {
  running = controller;
  const hasTurns = $("#turns").hasChildNodes();
  $("#send").textContent = controller ? "Stop" : "Ask";
  $("#send").formNoValidate = Boolean(controller);
  $("#welcome").hidden = hasTurns;
  $("#forget").hidden = !hasTurns;
  form.question.placeholder = hasTurns ? "Ask a follow-up" : "Ask a question";
}

function panels(asked, answer) {
  const shown = h("div");
  const toggle = (label, build) => {
    const button = h("button.quiet", { ariaExpanded: "false" }, label);
    button.onclick = () => {
      const opens = button.ariaExpanded === "false";
      for (const other of button.parentNode.children) other.ariaExpanded = String(opens && other === button);
      fill(shown, opens && build());
      shown.scrollIntoView({ block: "center" });
      $("input", shown)?.focus();
    };
    return button;
  };
  return [h("div", {}, toggle("How was this found?", () => funnel(answer)), toggle("This is wrong", () => complaint(asked))), shown];
}

async function ask(question) {
  const card = h("div.card.waiting", { ariaLive: "polite", ariaBusy: "true" });
  const turn = h("article.turn", {}, h("h2", {}, question), card);
  const asked = { question, history: turns.slice(-TURNS_SENT) };
  const controller = new AbortController();
  $("#turns").append(turn);
  setRunning(controller);
  turn.scrollIntoView();
  let text = "";
  try {
    const onText = (piece) => fill(card, answerText({ text: (text += piece) }));
    const answer = await streamAnswer({ ...asked, deep: form.deep.checked }, controller.signal, onText);
    fill(card, wholeAnswer(answer));
    card.classList.toggle("abstained", answer.abstained);
    turn.append(...panels(asked, answer));
    turns.push({ role: "user", content: question }, { role: "assistant", content: answer.text });
  } catch (error) {
    card.append(controller.signal.aborted ? h("p.soft", {}, "Stopped.") : notice(error.message));
    if (!controller.signal.aborted) form.question.value ||= question;
  }
  card.classList.remove("waiting");
  card.ariaBusy = "false";
  setRunning(null);
  turn.scrollIntoView();
}

form.onsubmit = (event) => {
  event.preventDefault();
  const question = form.question.value.trim();
  if (running) return running.abort();
  form.question.value = "";
  if (question) ask(question);
};
form.question.onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    if (!running) form.requestSubmit();
  }
};
$("#forget").onclick = () => {
  running?.abort();
  turns = [];
  fill($("#turns"));
  closeSource();
  setRunning(null);
  form.question.focus();
};
