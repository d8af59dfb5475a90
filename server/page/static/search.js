// The search box, and the list of the rows that have what was sought as their key or as an indexed value.

import { get, getRow, isWrongQuery, quickly, reason } from "./api.js";
import { byId, field, headings, html, show } from "./dom.js";
import { anyOf, time } from "./format.js";
import { rowLink } from "./row.js";
import { badges } from "./timeline.js";
import { choose, chosen, follow } from "./view.js";
import { say } from "./words.js";

const pageSize = 20;

/** @typedef {{name: string, rows: Timeline[], next: string | null}} Matches The rows found by the key, or by one index. */

/** @param {Table} table @returns {() => void} */
export function startSearch(table) {
	const names = [...new Set([table.key, ...table.indexes.map(({ name }) => name)])];
	let sought = "";
	/** @type {Matches[]} */
	let found = [];
	/** Identifies the newest search, so that an older one's answer is dropped. @type {object | null} */
	let underWay = null;

	/** Adds the next page of each name that has one. */
	async function seek() {
		const mine = {};
		underWay = mine;
		const more = Promise.all(found.map((matches) => withNextPage(table, matches, sought)));
		const failure = await more.then(
			(all) => {
				if (underWay === mine) found = all;
			},
			(error) => say("Could not search: {0}", reason(error)),
		);
		if (underWay !== mine) return;
		underWay = null;
		byId("matches").ariaBusy = "false";
		show("matches-problem", failure ?? "");
		const keys = new Set(found.flatMap(({ rows }) => rows.map(({ key }) => key)));
		if (keys.size === 1 && !chosen("key")) choose({ find: null, key: [...keys][0] }, true);
		else if (!failure) draw();
	}

	function start() {
		found = names.map((name) => ({ name, rows: [], next: "" }));
		return seek();
	}

	function draw() {
		const lines = found.flatMap(({ name, rows }) => rows.map((row) => match(name, row)));
		const head = headings([table.key, say("Stage")]);
		const nothing = say("No row has this {0} yet.", anyOf(names));
		byId("more-matches").hidden = !found.some(({ next }) => next);
		show(
			"matches-rows",
			lines.length > 0
				? html("table", { class: "list", "aria-labelledby": "matches-title" }, head, html("tbody", {}, ...lines))
				: html("p", { class: "empty", role: "status" }, nothing),
		);
	}

	const input = field("key");
	input.ariaLabel = say("Find by {0}", anyOf(names));
	input.setAttribute("placeholder", input.ariaLabel);
	byId("search").addEventListener("submit", () => {
		const text = input.value.trim() || null;
		if (names.length === 1) return choose({ key: text });
		choose({ find: text, key: null });
		if (text === sought) start();
	});
	byId("more-matches").addEventListener("click", () => underWay || seek());
	byId("matches-close").addEventListener("click", () => {
		choose({ find: null });
		input.focus();
	});
	let shown = "";
	follow(() => {
		const wanted = chosen("find") ?? "";
		const text = wanted || (chosen("key") ?? "");
		if (text !== shown) input.value = shown = text;
		if (wanted !== sought) {
			[sought, found, underWay] = [wanted, [], null];
			byId("matches").hidden = !sought;
			byId("matches").ariaBusy = "true";
			byId("more-matches").hidden = true;
			show("matches-title", say("Rows with {0}", sought));
			show("matches-problem");
			show("matches-rows");
			if (sought) start();
		} else if (found.some(({ rows }) => rows.length > 0)) draw(); // The links carry the rest of the view.
	});

	// A search that has found nothing goes on, as the row may be on its way.
	return () => sought && !underWay && found.every(({ rows }) => rows.length === 0) && start();
}

/** @param {Table} table @param {Matches} matches @param {string} text @returns {Promise<Matches>} */
async function withNextPage(table, matches, text) {
	const { name, rows, next } = matches;
	const type = [...table.indexes, ...table.columns].find((column) => column.name === name)?.type ?? "";
	const last = { name, rows, next: null };
	if (next === null || (type.endsWith("int") && /\p{L}/u.test(text))) return last;
	try {
		if (name === table.key) return { ...last, rows: [await getRow(text)].filter((row) => row !== null) };
		const page = await get("find", { [name]: text, limit: pageSize, cursor: next }, quickly());
		return { name, rows: [...rows, ...page.rows], next: page.next };
	} catch (error) {
		if (isWrongQuery(error)) return last; // The text is no value of this type.
		throw error;
	}
}

/** @param {string} name @param {Timeline} row */
function match(name, row) {
	const began = time(row.timeline.find((step) => step.time)?.time ?? null).slice(0, 16);
	const note = html("div", { class: "note" }, `${say("Found by {0}", name)} · ${began}`);
	return html(
		"tr",
		{ "data-key": `${name} ${row.key}` },
		html("th", { scope: "row" }, rowLink(row.key), note),
		html("td", {}, html("div", { class: "badges" }, ...badges(row))),
	);
}
