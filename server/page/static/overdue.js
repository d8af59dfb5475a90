// The overdue list, its pages and its download.

import { download } from "./api.js";
import { byId, headings, html, show } from "./dom.js";
import { asOfFlush, count, reason, rows, secondsBetween, span, time } from "./format.js";
import { panel } from "./panel.js";
import { follow, link } from "./view.js";

const pageSize = 15;

/** @param {Table} table */
export function startOverdue(table) {
	/** The cursor of each page up to the one wanted. */
	const cursors = [""];
	/** @type {OverduePage | null} */
	let page = null;

	const refresh = panel({
		route: "overdue",
		problem: "overdue-problem",
		query: () => (table.has_deadlines ? { limit: pageSize, cursor: cursors[cursors.length - 1] } : null),
		/** @param {OverduePage | null} answer */
		draw(answer) {
			page = answer;
			if (page?.rows.length === 0 && cursors.length > 1)
				turnBack(); // This page's rows are no longer overdue.
			else drawPage(table, page, cursors.length);
		},
	});

	function turnBack() {
		if (cursors.length > 1) cursors.pop();
		refresh();
	}

	byId("overdue").hidden = !table.has_deadlines;
	byId("previous").addEventListener("click", turnBack);
	byId("next").addEventListener("click", () => {
		if (page?.next && !cursors.includes(page.next)) cursors.push(page.next);
		refresh();
	});
	byId("download").addEventListener("click", () => save(`${table.name}-overdue.csv`));
	follow(() => drawPage(table, page, cursors.length)); // The links carry the rest of the view.
	return refresh;
}

/** Unlike `disabled`, this leaves the keyboard's focus on the button. @param {string} id @param {boolean} enabled */
function enable(id, enabled) {
	byId(id).ariaDisabled = String(!enabled);
}

/** @param {Table} table @param {OverduePage | null} page @param {number} number */
function drawPage(table, page, number) {
	byId("pages").hidden = number === 1 && !page?.next;
	enable("previous", number > 1);
	enable("next", Boolean(page?.next));
	show("overdue-note", page && `Whole table · ${asOfFlush(page.as_of)}`);
	show(
		"overdue-title",
		"Overdue",
		page && page.total > 0 && html("span", { class: "badge warning" }, rows(page.total)),
	);
	if (!page?.rows.length) return show("overdue-rows", page && html("p", { class: "empty" }, "Nothing is overdue."));

	show("page", `Oldest first · Page ${count(number)} of ${count(Math.max(number, Math.ceil(page.total / pageSize)))}`);
	const lines = page.rows.map(({ key, status, overdue_since: since }) =>
		html(
			"tr",
			{},
			html("th", { scope: "row" }, html("a", { href: link({ key }) }, key)),
			html("td", {}, status),
			html("td", { class: "note" }, time(since).slice(0, 16)),
			html("td", {}, span(secondsBetween(since, page.as_of))),
		),
	);
	const head = headings([table.key, "Stage", "Due", "Late by"]);
	show("overdue-rows", html("table", { "aria-labelledby": "overdue-title" }, head, html("tbody", {}, ...lines)));
}

/** @param {string} name */
async function save(name) {
	if (byId("download").ariaDisabled === "true") return;
	enable("download", false);
	show("download-problem");
	try {
		const href = URL.createObjectURL(await download("overdue.csv"));
		/** @type {HTMLElement} */ (html("a", { href, download: name })).click();
		setTimeout(() => URL.revokeObjectURL(href), 60_000); // No event says when the browser has read it.
	} catch (error) {
		show("download-problem", `The download failed: ${reason(error)}`);
	}
	enable("download", true);
}
