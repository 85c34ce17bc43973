// Who is signed in. All tabs share one account, and a tab leaves it only by loading anew, which clears the page.

import { actAs, call } from "./api.js";
import { $, confirmed, fill, notice } from "./dom.js";

const KEY = "openbook-token";
const INVALID = "That token is not valid, or has been revoked.";
const stored = () => localStorage.getItem(KEY);

export let account = null;
let queue = Promise.resolve();

// Resolves to the server's status if this signs the tab in. One at a time, so that a link cannot overtake the stored token.
export function signIn(typed) {
  let linked = null;
  // A link carries the token after the #, which reaches neither the server nor its logs.
  if (location.hash.startsWith("#token=")) {
    linked = location.hash.slice("#token=".length);
    history.replaceState(null, "", location.pathname);
  }
  return (queue = queue.then(() => settle(linked, typed)));
}

async function settle(linked, typed) {
  let status = null;
  fill($("#link-problem"));
  try {
    if (!account && (typed ?? stored()) !== null) status = await enter(typed ?? stored());
    if (linked === null || linked === account?.secret) return status;
    if (account) await offer(linked);
    else status = await enter(linked);
  } catch (error) {
    if (account) fill($("#link-problem"), notice(`${error.message} You are still signed in as ${account.name}.`));
    else fill($("#sign-in .error"), error.message);
  }
  return status;
}

// Null if the server refuses the token. Any other failure says nothing about it.
const statusFor = (secret) => call("GET", "status", { secret }).catch((error) => (error.status === 401 ? null : Promise.reject(error)));

async function enter(secret) {
  const before = stored();
  const status = await statusFor(secret);
  if (stored() !== before && stored() !== secret) return leave();
  if (!status) {
    if (secret === stored()) localStorage.removeItem(KEY);
    fill($("#sign-in .error"), INVALID);
    return null;
  }
  localStorage.setItem(KEY, secret);
  actAs(secret);
  account = { secret, name: status.token.name };
  for (const place of document.querySelectorAll(".account-name")) fill(place, account.name);
  return status;
}

// Anyone with a token can send a link, and would get all that is uploaded or asked after it.
async function offer(secret) {
  const name = (await statusFor(secret))?.token.name;
  if (!name) throw new Error("The link's token is not valid, or has been revoked.");
  fill($("#switching h2"), `Switch from ${account.name} to ${name}?`);
  fill($("#switching p"), `This link signs you in as ${name}, in every tab. Whoever has the link can then read what you upload and ask.`);
  fill($("#switching [type=button]"), `Stay as ${account.name}`);
  fill($("#switching button:not([type])"), `Switch to ${name}`);
  if (!(await confirmed($("#switching")))) return;
  localStorage.setItem(KEY, secret);
  await leave();
}

// It never resolves, so that nothing more happens on a page that is going.
const leave = () => new Promise(() => location.reload());

function follow() {
  if (account ? account.secret !== stored() : stored() && !$("#sign-in").hidden) leave();
}

$("#sign-out").onclick = () => {
  localStorage.removeItem(KEY);
  leave();
};
addEventListener("refused", () => {
  if (account?.secret === stored()) localStorage.removeItem(KEY);
  leave();
});
addEventListener("storage", follow);
// A tab that was frozen, or kept for the Back button, has missed that event.
addEventListener("pageshow", (event) => event.persisted && follow());
document.addEventListener("visibilitychange", () => account && follow());
