// Keeps a part of the page in step with a route whose answer changes only at a flush.

import { get, Refusal } from "./api.js";
import { show } from "./dom.js";
import { reason } from "./format.js";

/**
 * Gives a function to call whenever something may have changed. It asks the server only if the query or the flushed
 * data did, or the last try failed; has one request under way at most; and never draws an answer to an outdated query.
 * @template Answer
 * @param {object} panel
 * @param {string} panel.route
 * @param {string} panel.problem The element that shows a failure.
 * @param {(status: Status) => import("./api.js").Query | null} panel.query Null if there is nothing to ask.
 * @param {(answer: Answer | null) => void} panel.draw Null if there is no answer to this query.
 * @returns {(status?: Status) => Promise<void>}
 */
export function panel({ route, problem, query, draw }) {
	/** @type {Status | undefined} */
	let latest;
	let busy = false;
	let drawnQuery = "";
	let settled = "";

	/** @param {Status} [status] @returns {Promise<void>} */
	async function refresh(status) {
		latest = status ?? latest;
		if (!latest || busy) return;
		const parameters = query(latest);
		const asked = JSON.stringify(parameters);
		const version = JSON.stringify([asked, latest.as_of, latest.total, latest.pending, latest.rejects]);
		if (version === settled) return;

		busy = true;
		let answer = null;
		let failure;
		try {
			answer = parameters && (await get(route, parameters));
		} catch (error) {
			failure = error;
		}
		busy = false;
		if (asked !== JSON.stringify(query(latest))) return refresh();

		const wrongQuery = failure instanceof Refusal && failure.status === 400;
		settled = !failure || wrongQuery ? version : "";
		show(problem, failure ? `Could not load this: ${reason(failure)}` : "");
		// After a failure the old figures stay, under their own flush time, unless they answer another question.
		if (!failure || asked !== drawnQuery) draw(answer);
		drawnQuery = asked;
	}
	return refresh;
}
