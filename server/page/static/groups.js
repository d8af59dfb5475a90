// The chosen range, broken down by one column.

import { byId, field, html, show } from "./dom.js";
import { figuresTable } from "./figures.js";
import { panel } from "./panel.js";
import { choose, chosen, follow } from "./view.js";

/** The columns likely to have few values, and so to be worth showing unasked. @param {Table} table */
function categories(table) {
	const names = [...table.columns.filter((column) => column.kind === "lookup"), ...table.partitions];
	return names.map(({ name }) => name).filter((name) => table.group_by.includes(name));
}

/** @param {Table} table @param {import("./range.js").Range} range */
export function startGroups(table, range) {
	const by = () => table.group_by.find((name) => name === (chosen("by") ?? categories(table)[0])) ?? "";
	const timed = () => chosen("measure") === "time";
	/** @type {Parameters<typeof figuresTable>[2]} */
	let entries = [];
	let heading = "";

	function draw() {
		byId("groups-body").hidden = entries.length === 0;
		byId("measure-label").hidden = !by() || table.milestones.length < 2;
		show("groups-table", ...figuresTable(table, heading, entries, timed()));
	}

	const refresh = panel({
		route: "summary",
		problem: "groups-problem",
		query: (status) => (by() ? { ...range(status), by: by(), limit: 100 } : null),
		/** @param {Summary | null} summary */
		draw(summary) {
			heading = by();
			entries = (summary?.groups ?? []).map(({ value, figures }) => ({
				label: value === null ? "(no value)" : value || "(empty)",
				figures,
			}));
			if (summary?.other?.rows) entries.push({ label: "(all others)", figures: summary.other });
			draw();
		},
	});

	byId("groups").hidden = table.group_by.length === 0;
	show("by", ...["", ...table.group_by].map((name) => html("option", { value: name }, name || "Nothing")));
	field("by").addEventListener("change", () => choose({ by: field("by").value }));
	field("measure").addEventListener("change", () => choose({ measure: field("measure").value || null }));
	follow(() => {
		field("by").value = by();
		field("measure").value = timed() ? "time" : "";
		draw();
		refresh();
	});
	return refresh;
}
