// Calls the server. Addresses are relative, so that a proxy may put the page under a path.

// A tab acts as the account that it shows, whatever another tab has stored since.
let ownSecret = null;

export const actAs = (secret) => (ownSecret = secret);

export async function request(method, path, { query, json, body, signal, secret = ownSecret } = {}) {
  const headers = { authorization: `Bearer ${encodeURI(secret ?? "")}`, ...(json && { "content-type": "application/json" }) };
  const address = `api/${path}${query ? `?${new URLSearchParams(query)}` : ""}`;
  const response = await fetch(address, { method, headers, signal, body: json ? JSON.stringify(json) : body }).catch((error) => {
    throw signal?.aborted ? error : new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401 && secret === ownSecret) dispatchEvent(new Event("refused"));
  const said = await response.json().catch(() => null);
  throw Object.assign(new Error(said?.error?.message ?? `The server answered ${response.status}.`), { status: response.status });
}

export const call = async (...given) => (await request(...given)).json();

export async function streamAnswer(json, signal, onText) {
  const response = await request("POST", "ask", { json: { ...json, stream: true }, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let waiting = "";
  for (let part; !(part = await reader.read()).done; ) {
    const events = (waiting + part.value).split("\n\n");
    waiting = events.pop();
    for (const event of events) {
      const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/s);
      if (name === "error") throw new Error(JSON.parse(data).error.message);
      if (name === "answer") return JSON.parse(data);
      onText(JSON.parse(data));
    }
  }
  throw new Error("The connection broke before the answer was complete.");
}
