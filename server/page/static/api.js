// Calls the API. Everything goes through fetch, so the token is only ever in a header.

/** @typedef {Record<string, string | number>} Query */

const tokenKey = "accrue-token";
/** Over twice the time between a stream's heartbeats. */
const silenceMsMax = 35_000;

/** The server answered, with an error. */
export class Refusal extends Error {
	/** @param {number} status @param {string} message */
	constructor(status, message) {
		super(message);
		this.status = status;
	}
}

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;

/** @param {string} token */
export const setToken = (token) => sessionStorage.setItem(tokenKey, token);

/** Empty parameters are left out. @param {string} route @param {Query} query @param {AbortSignal} [signal] */
async function request(route, query, signal) {
	// Relative, so that the page also works under a proxy's path.
	const url = new URL(`v1/${route}`, document.baseURI);
	for (const [name, value] of Object.entries(query)) if (value !== "") url.searchParams.set(name, String(value));
	const headers = new Headers();
	if (hasToken()) headers.set("Authorization", `Bearer ${sessionStorage.getItem(tokenKey)}`);
	const response = await fetch(url, { headers, signal, cache: "no-store" });
	if (response.ok) return response;
	const body = await response.json().catch(() => null); // A proxy's error is not JSON.
	throw new Refusal(response.status, body?.error ?? `the server answered ${response.status}`);
}

/** @param {string} route @param {Query} query @returns {Promise<any>} */
export async function get(route, query = {}, timeoutMs = 60_000) {
	return (await request(route, query, AbortSignal.timeout(timeoutMs))).json();
}

/** Fails if the connection breaks, so a short file is never saved. @param {string} route */
export async function download(route) {
	return (await request(route, {})).blob();
}

/**
 * Reports each change of a row (null while there is none) until the stream ends, falls silent or is aborted.
 * @param {string} key @param {AbortController} connection @param {(row: Timeline | null) => void} changed
 */
export async function streamRow(key, connection, changed) {
	const watch = () => setTimeout(() => connection.abort(), silenceMsMax);
	let watchdog = watch();
	try {
		const response = await request("stream", { key }, connection.signal);
		const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
		let unread = "";
		let event = "";
		for (let chunk = await reader.read(); !chunk.done && !connection.signal.aborted; chunk = await reader.read()) {
			clearTimeout(watchdog);
			watchdog = watch();
			const lines = (unread + chunk.value).split("\n");
			unread = lines.pop() ?? "";
			for (const line of lines) {
				if (line.startsWith("event:")) event = line.slice(6).trim();
				if (line.startsWith("data:")) changed(event === "row" ? JSON.parse(line.slice(5)) : null);
			}
		}
	} finally {
		clearTimeout(watchdog);
	}
}
