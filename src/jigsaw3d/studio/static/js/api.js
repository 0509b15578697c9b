// Requests to the server. Failures are Errors with a message for the user.

export const isCancelled = (error) => error.name === "AbortError";

function lost(error) {
  throw isCancelled(error) ? error : new Error("The studio's server does not answer. Is it still running?");
}

async function request(url, options) {
  const response = await fetch(url, options).catch(lost);
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
  return response;
}

/** An address for a copy in the browser, since the server keeps only its latest files. */
export const copyOf = async (url, signal) => URL.createObjectURL(await (await request(url, { signal })).blob());

/** The result of slow work. Aborting `signal` stops the work on the server too. */
export async function job(name, message, signal, onProgress = () => {}) {
  const headers = { "content-type": "application/json" };
  const response = await request(`/api/${name}`, { method: "POST", headers, body: JSON.stringify(message), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read().catch(lost);
    signal.throwIfAborted();
    if (done) lost(new Error());
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const event of lines.map((line) => JSON.parse(line))) {
      if (event.error) throw new Error(event.error);
      if (event.result) return event.result;
      onProgress(event.stage, event.done);
    }
  }
}

/** Sends [{name, file}] to one folder on the server, and returns its id. */
export async function upload(files, signal, onProgress) {
  const { upload } = await (await request("/api/uploads", { method: "POST", signal })).json();
  try {
    for (const [k, { name, file }] of files.entries()) {
      onProgress("upload", k / files.length);
      await request(`/api/uploads/${upload}?${new URLSearchParams({ name })}`, { method: "PUT", body: file, signal });
    }
  } catch (error) {
    discard(upload);
    throw error;
  }
  return upload;
}

export function discard(upload) {
  fetch(`/api/uploads/${upload}`, { method: "DELETE", keepalive: true }).catch(() => {});
}

export const start = await (await request("/api/start")).json();
