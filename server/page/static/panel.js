// Keeps a part of the page in step with a route whose answer changes only at a flush.

import { get, isWrongQuery, reason } from "./api.js";
import { byId, show } from "./dom.js";
import { say } from "./words.js";

const timeoutMs = 60_000;

/**
 * Gives a function to call whenever something may have changed. It asks the server only if the query or the flushed
 * data did, or the last try failed. Until a new query is answered, the old answer stays and is marked as loading.
 * @template {{as_of: Time}} Answer
 * @param {object} panel
 * @param {string} panel.route
 * @param {string[]} panel.cards The elements that show the answer.
 * @param {string} panel.problem The element that shows a failure.
 * @param {(status: Status) => import("./api.js").Query | null} panel.query Null if there is nothing to ask.
 * @param {(answer: Answer | null) => void} panel.draw Null if there is no answer to this query.
 * @returns {(status?: Status) => Promise<void>}
 */
export function panel({ route, cards, problem, query, draw }) {
	/** @type {Status | undefined} */
	let latest;
	/** @type {AbortController | null} */
	let underWay = null;
	let askedQuery = "";
	let drawnQuery = "";
	/** The query and data that the drawn answer is current for. */
	let settled = "";

	function markLoading() {
		for (const id of cards) byId(id).ariaBusy = String(askedQuery !== drawnQuery);
	}

	return async (status) => {
		latest = status ?? latest;
		if (!latest) return;
		const { as_of: flush, total, pending, rejects } = latest;
		const parameters = query(latest);
		const asked = JSON.stringify(parameters);
		const version = JSON.stringify([asked, flush, total, pending, rejects]);
		if (asked === askedQuery && (underWay || version === settled)) return;

		underWay?.abort();
		const mine = new AbortController();
		[underWay, askedQuery, settled] = [mine, asked, ""];
		markLoading();
		/** @type {Answer | null} */
		let answer = null;
		let failure;
		try {
			const signal = AbortSignal.any([mine.signal, AbortSignal.timeout(timeoutMs)]);
			answer = parameters && (await get(route, parameters, signal));
		} catch (error) {
			failure = error;
		}
		if (underWay !== mine) return;
		underWay = null;
		show(problem, failure ? say("Could not load this: {0}", reason(failure)) : "");
		if (failure && !isWrongQuery(failure)) return;

		// During a catch-up, the server may answer as of an earlier flush.
		if (!answer || answer.as_of === flush) settled = version;
		drawnQuery = asked;
		markLoading();
		draw(answer);
	};
}
