// Finds a row and follows its changes.

import { Refusal, streamRow } from "./api.js";
import { byId, field, show } from "./dom.js";
import { reason } from "./format.js";
import { drawRow } from "./timeline.js";
import { choose, chosen, follow } from "./view.js";

/** @param {Table} table @returns {(status: Status) => void} */
export function startSearch(table) {
	let key = "";
	/** Null if no row has the key; undefined until the server has said. @type {Timeline | null | undefined} */
	let row;
	/** @type {Time} */
	let clock = null;
	/** @type {AbortController | null} */
	let connection = null;
	let keyRefused = false;

	function disconnect() {
		connection?.abort();
		connection = null;
	}

	async function connect() {
		if (connection || !key || keyRefused || document.hidden) return;
		const mine = new AbortController();
		connection = mine;
		let problem = "Live updates have stopped. Connecting again.";
		let refused = false;
		try {
			await streamRow(key, mine, (changed) => {
				row = changed;
				show("row-problem");
				drawRow(table, row, clock);
			});
		} catch (error) {
			if (error instanceof Refusal) problem = `Could not follow this row: ${reason(error)}`;
			refused = error instanceof Refusal && error.status === 400;
		}
		if (connection !== mine) return;
		disconnect(); // The next status that arrives connects again.
		keyRefused = refused;
		show("row-problem", problem);
	}

	function reveal() {
		byId("row-title").focus({ preventScroll: true });
		scrollTo(0, 0);
	}

	// With one milestone there is little timeline to see, and the columns are what was looked for.
	byId("row-details").toggleAttribute("open", table.milestones.length === 1);
	const input = field("key");
	input.ariaLabel = `Find by ${table.key}`;
	input.setAttribute("placeholder", input.ariaLabel);
	byId("search").addEventListener("submit", () => choose({ key: input.value.trim() || null }));
	byId("row-close").addEventListener("click", () => {
		choose({ key: null });
		input.focus();
	});
	addEventListener("click", ({ target }) => {
		// A link to the row that is already open changes no hash.
		if (key && target instanceof HTMLAnchorElement && target.hash === location.hash) reveal();
	});
	// A browser has six connections for all of a server's tabs, so a hidden tab gives up its stream.
	document.addEventListener("visibilitychange", () => (document.hidden ? disconnect() : connect()));
	follow(() => {
		const wanted = chosen("key") ?? "";
		if (wanted === key) return;
		disconnect();
		[key, row, keyRefused] = [wanted, undefined, false];
		input.value = key;
		byId("row").hidden = !key;
		show("row-title", `${table.key} ${key}`);
		show("row-problem");
		drawRow(table, row, clock);
		if (key) reveal();
		connect();
	});

	return (status) => {
		clock = status.clock;
		if (row) drawRow(table, row, clock);
		connect();
	};
}
