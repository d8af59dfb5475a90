// Opens one row, follows its changes, and returns to where it was opened from.

import { getRow, isWrongQuery, reason } from "./api.js";
import { byId, field, html, show } from "./dom.js";
import { drawRow } from "./timeline.js";
import { choose, chosen, follow, link } from "./view.js";
import { say } from "./words.js";

const pollMs = 1000;
/** Enough for any bigint. A longer key may break, so that it fits a phone. */
const unbrokenKeyMax = 20;

/** @param {string} key */
export const rowLink = (key) =>
	html("a", { href: link({ key }), class: key.length > unbrokenKeyMax ? "" : "unbroken" }, key);

/** @param {Table} table */
export function startRow(table) {
	/** A new object each time a row is opened, which ends the loop that watches the last one. */
	let watched = { key: "" };
	/** The link that opened the row, and its card. @type {{anchor: HTMLElement, card: Element | null} | null} */
	let opener = null;

	/** @param {typeof watched} mine */
	async function watch(mine) {
		for (; watched === mine; await new Promise((resolve) => setTimeout(resolve, pollMs))) {
			if (document.hidden || byId("board").hidden) continue;
			try {
				const row = await getRow(mine.key);
				if (watched !== mine) return;
				show("row-problem");
				drawRow(table, mine.key, row);
			} catch (error) {
				if (watched !== mine) return;
				show("row-problem", say("Could not follow this row: {0}", reason(error)));
				byId("row").ariaBusy = "false";
				if (isWrongQuery(error)) return;
			}
		}
	}

	function reveal() {
		byId("row-title").focus({ preventScroll: true });
		scrollTo(0, 0);
	}

	function returnToOpener() {
		const anchor = opener?.anchor.isConnected ? opener.anchor : null;
		(anchor ?? field("key")).focus({ preventScroll: true });
		(anchor ?? opener?.card)?.scrollIntoView({ block: "center" });
		opener = null;
	}

	// With one milestone there is little timeline to see, and the columns are what was looked for.
	byId("row-details").toggleAttribute("open", table.milestones.length === 1);
	byId("row-close").addEventListener("click", () => choose({ key: null }));
	byId("search").addEventListener("submit", () => {
		opener = null;
	});
	byId("board").addEventListener("click", ({ target }) => {
		if (!(target instanceof HTMLAnchorElement)) return;
		opener = { anchor: target, card: target.closest(".card") };
		if (target.hash === location.hash) reveal(); // A link to the row that is open changes no hash.
	});
	follow(() => {
		const key = chosen("key") ?? "";
		if (key === watched.key) return;
		watched = { key };
		byId("row").hidden = !key;
		if (!key) return returnToOpener();
		show("row-problem");
		drawRow(table, key, undefined);
		reveal();
		watch(watched);
	});
}
