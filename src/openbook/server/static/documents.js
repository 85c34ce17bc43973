// The list of documents, the progress of indexing, uploads and removal.

import { call, request } from "./api.js";
import { $, confirmed, counted, fileName, fill, h, notice } from "./dom.js";
import { openSource } from "./source.js";

const PAGE = 100;
const MOST_BYTES = 50_000_000;
let status = null;
let pages = 1;
let listings = 0;

export function showStatus(fresh) {
  const [before, now] = [status, fresh].map((each) => JSON.stringify(each && [each.documents, each.passages, each.problems]));
  if (JSON.stringify(status) === JSON.stringify(fresh)) return;
  status = fresh;
  const embedded = status.passages - status.without_vector;
  const progress = (label, value) => [h("p.soft", {}, label), h("progress", { value, ariaLabel: label })];
  fill(
    $("#indexing"),
    h("h1", {}, "Documents"),
    h("p.soft", {}, `${counted(status.documents, "document")} in ${counted(status.passages, "passage")}${status.problems.length ? `, ${counted(status.problems.length, "problem")}` : ""}.`),
    status.reading !== null && progress("Reading files…", status.reading),
    status.without_vector > 0 && progress(`${embedded.toLocaleString("en")} of ${counted(status.passages, "passage")} can be found by meaning so far. All can be found by their words.`, embedded / status.passages),
    status.sources.filter(({ offline }) => offline).map(({ location, offline }) => notice(`${location} is offline: ${offline}.`)),
  );
  $("#drop").hidden = status.token.role === "reader";
  if (before !== now && !$("#documents").hidden) list();
}

export async function list() {
  const own = ++listings;
  try {
    const page = (at) => call("GET", "documents", { query: { named: $("#named").value, offset: at * PAGE, limit: PAGE } });
    const found = await Promise.all(Array.from({ length: pages }, (_, at) => page(at)));
    if (own !== listings) return;
    const none = $("#named").value ? "No document has that in its name." : "There are no documents yet.";
    fill($("#listing"), found[0].total ? found.flatMap((each) => each.documents).map(row) : h("li.soft", {}, none));
    $("#more").hidden = pages * PAGE >= found[0].total;
  } catch (error) {
    fill($("#listing"), notice(error.message));
  }
}

function row({ name, passages, problem }) {
  const { role, principals } = status.token;
  const caller = principals.at(-1).slice("token:".length); // Its name, with a number if an earlier token had that.
  const isUpload = name.startsWith("uploads/");
  const mayRemove = role === "admin" || (role === "writer" && name.startsWith(`uploads/${caller}/`));
  const action = (label, onclick) => h("button.quiet", { onclick: () => onclick().catch(complain), ariaLabel: `${label} ${fileName(name)}` }, label);
  const folder = name.slice(0, -fileName(name).length).split(/[/\\]/).filter(Boolean).slice(-2).join("/");
  const detail = problem ? h("span.soft.error", {}, `It ${problem}.`) : h("span.soft", {}, [folder, counted(passages, "passage")].filter(Boolean).join(" · "));
  return h(
    "li",
    {},
    h("button.link", { onclick: () => openSource({ document: name }) }, h("strong", {}, fileName(name)), detail),
    problem ? h("span.badge", {}, passages ? "partly read" : "not read") : h("span.badge.calm", {}, "ready"),
    isUpload && action("Download", () => download(name)),
    mayRemove && action("Remove", () => remove(name, isUpload)),
  );
}

const complain = (error) => $("#uploads").append(notice(error.message));

async function download(name) {
  const href = URL.createObjectURL(await (await request("GET", "original", { query: { name } })).blob());
  h("a", { href, download: fileName(name) }).click();
  URL.revokeObjectURL(href);
}

async function remove(name, isUpload) {
  fill($("#removing h2"), `Remove ${fileName(name)}?`);
  fill($("#removing p"), isUpload ? "The upload is deleted for everyone, and this may be its only copy." : "It leaves the index for everyone, and stays out. The file itself is not touched.");
  if (!(await confirmed($("#removing")))) return;
  await call("DELETE", "document", { query: { name } });
  dispatchEvent(new Event("changed"));
}

async function upload(files) {
  if (!files.length || $("#drop").hidden) return;
  fill($("#sharing p"), files.length === 1 ? files[0].name : counted(files.length, "file"));
  const choice = await confirmed($("#sharing"));
  if (!choice) return;
  const named = choice.get("principals").split(/[,;]/).map((name) => ["allow", name.trim()]).filter(([, name]) => name);
  const query = { me: [], some: named, everyone: [["everyone", "true"]] }[choice.get("who")];
  fill($("#uploads"));
  for (const file of files) {
    const line = h("p.soft", {}, `Uploading ${file.name}…`);
    $("#uploads").append(line);
    try {
      if (file.size > MOST_BYTES) throw new Error("It is over the limit of 50 MB.");
      const report = await call("PUT", `uploads/${encodeURIComponent(file.name)}`, { query, body: file });
      if (report.problems.length) throw new Error(`It ${report.problems[0].reason}.`);
      fill(line, `${report.updated.length ? "Replaced" : "Uploaded"} ${file.name}.`);
    } catch (error) {
      line.replaceWith(notice(`${file.name}: ${error.message}`));
    }
    dispatchEvent(new Event("changed"));
  }
}

$("#drop input").onchange = ({ target }) => {
  upload([...target.files]);
  target.value = "";
};
$("#sharing [name=principals]").oninput = () => ($("#sharing [value=some]").checked = true);
$("#named").oninput = () => {
  pages = 1;
  list();
};
$("#more").onclick = () => {
  pages++;
  list();
};
// A file may be dropped anywhere. Otherwise the browser would leave the page to show it.
addEventListener("dragover", (event) => {
  event.preventDefault();
  $("#drop").classList.add("over");
});
addEventListener("dragleave", () => $("#drop").classList.remove("over"));
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  $("#drop").classList.remove("over");
  location.hash = "#documents";
  upload([...event.dataTransfer.files]);
});
