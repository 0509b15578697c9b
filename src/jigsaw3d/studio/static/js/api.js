// Requests to the server. Failures are Errors with a message for the user, and any facts that the server adds.

const GONE = 410;

export const isCancelled = (error) => error.name === "AbortError";
export const pause = (ms, signal) => new Promise((done) => setTimeout(done, ms)).then(() => signal?.throwIfAborted());

const refusal = ({ error, ...facts }) => Object.assign(new Error(error), facts);

function lost(error) {
  throw isCancelled(error) ? error : new Error("The studio's server does not answer; start it again");
}

async function request(url, options) {
  const response = await fetch(url, options).catch(lost);
  if (response.ok) return response;
  throw refusal({ status: response.status, ...(await response.json().catch(() => ({ error: response.statusText }))) });
}

function posted(name, message, signal) {
  const headers = { "content-type": "application/json" };
  return request(`/api/${name}`, { method: "POST", headers, body: JSON.stringify(message), signal });
}

export const get = async (name) => (await request(`/api/${name}`)).json();
export const post = async (name, message, signal) => (await posted(name, message, signal)).json();
export const remove = (name) => request(`/api/${name}`, { method: "DELETE" });
export const pictureUrl = (id) => `/api/pictures/${encodeURIComponent(id)}`;

/** The result of slow work. Aborting `signal` stops the work on the server too. */
export async function job(name, message, signal, onProgress = () => {}) {
  const reader = (await posted(name, message, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const { value, done } = await reader.read().catch(lost);
    signal?.throwIfAborted();
    if (done) lost(new Error());
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const event of lines.map((line) => JSON.parse(line))) {
      if (event.error) throw refusal(event);
      if (event.result) return event.result;
      onProgress(event.stage, event.done);
    }
  }
}

/** A job that makes a file, with its `bytes`. The server holds only a few unfetched files, so it may run again. */
export async function fileJob(name, message, signal, onProgress, tries = 3) {
  const result = await job(name, message, signal, onProgress);
  try {
    return { ...result, bytes: await (await request(result.url, { signal })).arrayBuffer().catch(lost) };
  } catch (error) {
    if (error.status !== GONE || tries === 1) throw error;
    return fileJob(name, message, signal, onProgress, tries - 1);
  }
}

/** Sends [{name, file}] to a new folder on the server, and returns its id. It starts with the files of `base`. */
export async function upload(files, signal, onProgress, base) {
  if (files.reduce((sum, { file }) => sum + file.size, 0) > start.max_bytes) {
    const limit = (start.max_bytes / 1e6).toLocaleString("en");
    throw new Error(`The studio takes up to ${limit} MB at a time; run \`jigsaw3d studio FILE\` for more`);
  }
  const { upload } = await post(base ? `uploads?${new URLSearchParams({ base })}` : "uploads", undefined, signal);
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

export const discard = (upload) => remove(`uploads/${upload}`).catch(() => {});

export const start = await get("start");
