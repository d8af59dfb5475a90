// The chosen range, broken down by one column, and sorted by any heading.

import { byId, field, html, show } from "./dom.js";
import { countColumns, figureRows, shareColumns, timeColumn } from "./figures.js";
import { count } from "./format.js";
import { panel } from "./panel.js";
import { choose, chosen, follow } from "./view.js";
import { say } from "./words.js";

/** @import {Column, Entry} from "./figures.js" */
/**
 * @typedef {object} Measure
 * @property {string} id
 * @property {string} label
 * @property {import("./api.js").Query} query
 * @property {(entries: Entry[]) => Column[]} columns
 * @property {string} sort The column to sort by until another is chosen. A minus means largest first.
 */

const groupsMax = 500;

/** The columns likely to have few values, of which the first is the default. The server prepares the same ones. @param {Table} table */
function categories(table) {
	const names = [...table.columns.filter((column) => column.kind === "lookup"), ...table.partitions];
	return names.map(({ name }) => name).filter((name) => table.group_by.includes(name));
}

/** @param {Table} table @returns {Measure[]} */
function measuresOf(table) {
	/** @param {string} id @param {string} label @param {"median_seconds" | "p95_seconds"} quantile @returns {Measure} */
	const stageTimes = (id, label, quantile) => ({
		id,
		label,
		query: { stages: true },
		columns: () => [
			timeColumn("total", say("Start to end"), (f) => f.total_time?.[quantile] ?? null),
			...table.milestones
				.slice(0, -1) // Nothing follows the last.
				.map(({ name, status }, i) => timeColumn(`stage:${name}`, status, (f) => f.stages[i].time?.[quantile] ?? null)),
		],
		sort: "-total",
	});
	/** @param {{name: string}} column @returns {Measure} */
	const duration = ({ name }) => ({
		id: `duration:${name}`,
		label: name,
		query: { duration: name },
		columns: () => [
			timeColumn("median", say("Median"), (f) => f.duration?.median_seconds ?? null),
			timeColumn("p95", say("95th percentile"), (f) => f.duration?.p95_seconds ?? null),
			{
				id: "timed",
				heading: say("Rows timed"),
				value: (f) => f.duration?.rows ?? 0,
				cell: (f) => count(f.duration?.rows ?? 0),
			},
		],
		sort: "-median",
	});
	/** @type {Measure} */
	const shares = {
		id: "",
		label: say("Share reached"),
		query: {},
		columns: (all) => shareColumns(table, all),
		sort: "-rows",
	};
	if (table.milestones.length < 2) return [shares];
	return [
		shares,
		stageTimes("time", say("Time in stage: median"), "median_seconds"),
		stageTimes("p95", say("Time in stage: 95th percentile"), "p95_seconds"),
		...table.columns.filter(({ kind }) => kind === "duration").map(duration),
	];
}

/** @param {Table} table @param {import("./range.js").Range} range */
export function startGroups(table, range) {
	const measures = measuresOf(table);
	const sums = table.milestones.length < 2; // Only a table without stages shows them.
	const by = () => table.group_by.find((name) => name === (chosen("by") ?? categories(table)[0])) ?? "";
	const measure = () => measures.find(({ id }) => id === chosen("measure")) ?? measures[0];
	/** @type {Summary | null} */
	let summary = null;
	/** What the summary was asked for, which is not the chosen measure while that loads. */
	let drawn = measure();

	function draw() {
		if (JSON.stringify(drawn.query) === JSON.stringify(measure().query)) drawn = measure();
		byId("groups-body").hidden = !summary?.groups?.length;
		byId("groups-note").hidden = !summary?.groups?.length || drawn === measures[0];
		show("groups-table", ...(summary ? groupsTable(table, summary, drawn) : []));
	}

	const refresh = panel({
		route: "summary",
		cards: ["groups"],
		problem: "groups-problem",
		query: (status) => (by() ? { ...range(status), by: by(), limit: groupsMax, sums, ...measure().query } : null),
		/** @param {Summary | null} answer */
		draw(answer) {
			[summary, drawn] = [answer, measure()];
			draw();
		},
	});

	byId("groups").hidden = table.group_by.length === 0;
	show("by", ...["", ...table.group_by].map((name) => html("option", { value: name }, name || say("Nothing"))));
	show("measure", ...measures.map(({ id, label }) => html("option", { value: id }, label)));
	field("by").addEventListener("change", () => choose({ by: field("by").value }));
	field("measure").addEventListener("change", () => choose({ measure: field("measure").value || null, sort: null }));
	byId("groups-table").addEventListener("click", ({ target }) => {
		if (target instanceof HTMLButtonElement) choose({ sort: target.value }, true);
	});
	follow(() => {
		field("by").value = by();
		field("measure").value = measure().id;
		byId("measure-label").hidden = !by() || measures.length < 2;
		draw();
		refresh();
	});
	return refresh;
}

/** @param {Table} table @param {Summary} summary @param {Measure} measure */
function groupsTable(table, { by = "", groups = [], other, total }, measure) {
	const entries = groups.map(({ value, figures }) => ({
		label: value === null ? say("(no value)") : value || say("(empty)"),
		figures,
	}));
	const [rows, ...overdue] = countColumns(table, entries);
	const columns = [rows, ...measure.columns(entries), ...overdue];
	const heads = [{ id: "name", heading: by }, ...columns];
	const sorts = heads.flatMap(({ id }) => [id, `-${id}`]);
	const sort = sorts.find((choice) => choice === chosen("sort")) ?? measure.sort;
	const sortedBy = columns.find(({ id }) => id === sort.replace(/^-/, ""));
	entries.sort(comparer(sortedBy, sort.startsWith("-") ? -1 : 1));
	const sums = [{ label: say("(all)"), figures: total }];
	if (other) sums.unshift({ label: say("(all others)"), figures: other });
	return [
		html("thead", {}, html("tr", {}, ...heads.map((head) => sortingHeading(head, sort)))),
		html("tbody", {}, ...figureRows(columns, entries)),
		html("tfoot", {}, ...figureRows(columns, sums)),
	];
}

const collator = new Intl.Collator(undefined, { numeric: true });

/**
 * Entries without a value come last in either direction.
 * @param {Column | undefined} column Undefined for the labels. @param {1 | -1} sign
 * @returns {(a: Entry, b: Entry) => number}
 */
function comparer(column, sign) {
	if (!column) return (a, b) => sign * collator.compare(a.label, b.label);
	return (a, b) => {
		const [x, y] = [column.value(a.figures), column.value(b.figures)];
		return x === null || y === null ? Number(x === null) - Number(y === null) : sign * (x - y);
	};
}

/** Its button holds the order that a click chooses. @param {{id: string, heading: string}} column @param {string} sort */
function sortingHeading({ id, heading }, sort) {
	const [first, second] = id === "name" ? [id, `-${id}`] : [`-${id}`, id];
	const order = { [id]: "ascending", [`-${id}`]: "descending" }[sort] ?? "none";
	const button = html("button", { type: "button", value: sort === first ? second : first }, heading);
	return html("th", { scope: "col", "aria-sort": order }, button);
}
