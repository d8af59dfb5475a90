// A table that compares the figures of several periods or groups.

import { bar, headings, html } from "./dom.js";
import { count, decimal, percent, span } from "./format.js";

/**
 * @param {Table} table
 * @param {string} heading What the entries are.
 * @param {{label: string, figures: Figures}[]} entries
 * @param {boolean} timed Whether a stage shows its average time, in place of the share that reached it.
 */
export function figuresTable(table, heading, entries, timed) {
	const stages = table.milestones.length < 2 ? [] : table.milestones.slice(0, timed ? -1 : undefined);
	const sums = stages.length ? [] : Object.keys(entries[0]?.figures.sums ?? {});
	const most = entries.reduce((n, { figures }) => Math.max(n, figures.rows), 1);
	const lines = entries.map(({ label, figures }) => {
		const cells = [
			html("div", { class: "measured" }, bar(figures.rows / most), html("span", {}, count(figures.rows))),
			...(table.has_deadlines ? [html("span", { class: figures.overdue ? "late" : "" }, count(figures.overdue))] : []),
			...figures.stages
				.slice(0, stages.length)
				.map((stage) => (timed ? span(stage.average_seconds) : percent(stage.reached, figures.rows))),
			...sums.map((name) => decimal(figures.sums[name] ?? "0")),
		];
		return html("tr", {}, html("th", { scope: "row" }, label), ...cells.map((cell) => html("td", {}, cell)));
	});
	return [
		headings([heading, "Rows", table.has_deadlines && "Overdue", ...stages.map((stage) => stage.status), ...sums]),
		html("tbody", {}, ...lines),
	];
}
