// Moving between the views, and keeping the status fresh.

import { account, signIn } from "./account.js";
import { call } from "./api.js";
import * as ask from "./ask.js";
import * as documents from "./documents.js";
import { $ } from "./dom.js";
import "./search.js";
import { closeSource } from "./source.js";

const VIEWS = ["ask", "search", "documents"];
const POLL_MS = 2000;

function show() {
  const wanted = location.hash.slice(1);
  const name = !account ? "sign-in" : VIEWS.includes(wanted) ? wanted : "ask";
  for (const view of document.querySelectorAll(".view")) view.hidden = view.id !== name;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  $("nav").hidden = $("#account").hidden = !account;
  closeSource();
  if (name === "documents") documents.list();
  else $("textarea, input", $(`#${name}`)).focus();
}

function showStatus(status) {
  ask.showStatus(status);
  documents.showStatus(status);
}

async function start(typed) {
  const status = await signIn(typed);
  if (status) showStatus(status);
  show();
}

$("#sign-in form").onsubmit = (event) => {
  event.preventDefault();
  start(event.target.token.value.trim().replace(/.*#token=/, ""));
  event.target.reset();
};
addEventListener("hashchange", () => start());
addEventListener("changed", () => call("GET", "status").then(showStatus, () => {}));
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    $(".view:not([hidden]) :is(textarea, input[type=search])")?.focus();
  }
});
setInterval(() => {
  const isWatched = !$("#documents").hidden || (!$("#ask").hidden && !$("#welcome").hidden);
  if (account && isWatched && !document.hidden) dispatchEvent(new Event("changed"));
}, POLL_MS);
start();
