// The chosen range's totals, funnel and stage durations.

import { bar, byId, figure, headings, html, show } from "./dom.js";
import { asOfFlush, count, decimal, percent, rows, span } from "./format.js";
import { panel } from "./panel.js";
import { startPeriods } from "./periods.js";
import { follow } from "./view.js";

/** @param {Table} table @param {import("./range.js").Range} range */
export function startSummary(table, range) {
	const drawPeriods = startPeriods(table);
	const refresh = panel({
		route: "summary",
		problem: "summary-problem",
		query: range,
		/** @param {Summary | null} summary */
		draw(summary) {
			const filled = summary !== null && summary.total.rows > 0;
			byId("totals").hidden = !filled;
			byId("no-rows").hidden = !summary || filled;
			byId("stages").hidden = !filled || table.milestones.length < 2;
			show("summary-note", summary && scope(table, summary));
			show("no-rows", table.grain ? "No rows in this range yet." : "No rows yet.");
			drawPeriods(summary?.periods ?? []);
			if (!filled) return;
			drawTotals(table, summary.total);
			drawFunnel(table, summary.total);
			drawDurations(table, summary.total);
		},
	});
	follow(() => refresh());
	return refresh;
}

/** @param {Table} table @param {Summary} summary */
function scope(table, { from, to, as_of, undated, pending }) {
	const outside = undated + pending;
	return [
		from && (from === to ? from : `${from} to ${to}`),
		asOfFlush(as_of),
		outside > 0 && `Leaves out ${rows(outside)} with no ${table.grain || "milestone"} yet`,
	]
		.filter(Boolean)
		.join(" · ");
}

/** @param {Table} table @param {Figures} total */
function drawTotals(table, total) {
	/** @param {string} label @param {number} n */
	const part = (label, n, tone = "") => figure(label, count(n), `${percent(n, total.rows)} of rows`, tone);
	const staged = table.milestones.length > 1 || total.open > 0;
	show(
		"totals",
		figure("Rows", count(total.rows), `One per ${table.key}`),
		staged && part("Open", total.open),
		staged && part("Finished", total.finished),
		table.has_deadlines && part("Overdue", total.overdue, total.overdue ? "late" : ""),
		...Object.entries(total.sums).map(([name, sum]) => figure(name, decimal(sum), "Sum")),
	);
}

/** @param {string} label @param {Element} drawn @param {string} value @param {string} aside */
function barRow(label, drawn, value, aside) {
	return html(
		"tr",
		{},
		html("th", { scope: "row" }, label),
		html("td", {}, html("div", { class: "measured" }, drawn, html("span", {}, value))),
		html("td", { class: "note" }, aside),
	);
}

/** @param {Table} table @param {Figures} total */
function drawFunnel(table, total) {
	const lines = total.stages.map(({ reached }, i) =>
		barRow(table.milestones[i].status, bar(reached / total.rows), count(reached), percent(reached, total.rows)),
	);
	show("funnel", headings(["Stage", "Rows", "Share"], { class: "spoken" }), html("tbody", {}, ...lines));
}

/** @param {Table} table @param {Figures} total */
function drawDurations(table, total) {
	const stages = total.stages.slice(0, -1); // Nothing follows the last.
	const longest = Math.max(1, ...stages.map((stage) => stage.average_seconds ?? 0));
	const lines = stages.map(({ average_seconds: seconds, left }, i) =>
		barRow(table.milestones[i].status, bar((seconds ?? 0) / longest, "time"), span(seconds), rows(left)),
	);
	show("durations", headings(["Stage", "Average", "Moved on"], { class: "spoken" }), html("tbody", {}, ...lines));
}
