// Signing in, moving between the views, and keeping the status fresh.

import { call, token } from "./api.js";
import * as ask from "./ask.js";
import * as documents from "./documents.js";
import { $, fill } from "./dom.js";
import "./search.js";
import { closeSource } from "./source.js";

const VIEWS = ["ask", "search", "documents"];
const POLL_MS = 2000;
let isSignedIn = false;

function show() {
  const wanted = location.hash.slice(1);
  const name = !isSignedIn ? "sign-in" : VIEWS.includes(wanted) ? wanted : "ask";
  for (const view of document.querySelectorAll(".view")) view.hidden = view.id !== name;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  $("nav").hidden = $("#sign-out").hidden = !isSignedIn;
  closeSource();
  if (name === "documents") documents.list();
  else $("textarea, input", $(`#${name}`)).focus();
}

async function refresh() {
  const status = await call("GET", "status");
  ask.showStatus(status);
  documents.showStatus(status);
  $("#sign-out").title = `Signed in as ${status.token.name}`;
}

async function start() {
  // A link carries the token after the #, which reaches neither the server nor its logs.
  if (location.hash.startsWith("#token=")) {
    token.set(location.hash.slice("#token=".length));
    history.replaceState(null, "", location.pathname);
    if (isSignedIn) return location.reload();
  }
  if (token.get() && !isSignedIn) {
    try {
      await refresh();
      isSignedIn = true;
    } catch (error) {
      fill($("#sign-in .error"), token.get() ? error.message : "That token is not valid, or has been revoked.");
    }
  }
  show();
}

function signOut() {
  token.forget();
  if (isSignedIn) location.reload(); // That leaves nothing of the documents on the page.
}

$("#sign-in form").onsubmit = (event) => {
  event.preventDefault();
  token.set(event.target.token.value.trim().replace(/.*#token=/, ""));
  start();
};
$("#sign-out").onclick = signOut;
addEventListener("refused", signOut);
addEventListener("hashchange", start);
addEventListener("changed", () => refresh().catch(() => {}));
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    $(".view:not([hidden]) :is(textarea, input[type=search])")?.focus();
  }
});
setInterval(() => {
  const isWatched = !$("#documents").hidden || (!$("#ask").hidden && !$("#welcome").hidden);
  if (isSignedIn && isWatched && !document.hidden) dispatchEvent(new Event("changed"));
}, POLL_MS);
start();
