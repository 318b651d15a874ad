// The server's answers, or in an exported report the saved ones.
const saved = JSON.parse(document.getElementById("saved").textContent);
const token = new URLSearchParams(location.search).get("token");
const address = (path) => (saved ? saved[path] : `api/${path}?token=${encodeURIComponent(token)}`);

async function request(path, options = {}) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(`api/${path}`, { headers, ...options });
  const isJson = response.headers.get("content-type") === "application/json";
  const body = await (isJson ? response.json() : response.text());
  if (!response.ok) throw new Error(body.error ?? response.statusText);
  return body;
}

const get = async (path) => (saved ? saved[path] : request(path));

async function post(path, body = {}) {
  const answer = await request(path, { method: "POST", body: JSON.stringify(body) });
  if (answer.warnings?.length) toast(answer.warnings.join("\n"));
  return answer;
}

// Does `work` again and again until `signal` aborts. A server that is away is tried again.
async function repeat(signal, milliseconds, work) {
  while (!saved && !signal.aborted) {
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
    if (!signal.aborted && !document.hidden) await work().catch(() => {});
  }
}
