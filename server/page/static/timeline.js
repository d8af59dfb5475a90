// Draws one row: its state, its timeline and its columns.

import { byId, html, show } from "./dom.js";
import { none, secondsBetween, span, time } from "./format.js";

const states = { open: "Open", pending: "Pending: not in the table yet", finished: "Finished" };

/** @param {Table} table @param {Timeline | null | undefined} row @param {Time} clock */
export function drawRow(table, row, clock) {
	byId("row-details").hidden = !row;
	if (!row) {
		const missing = "No row has this key yet. It will appear here when its first event arrives.";
		show("row-state");
		show("row-steps", row === null && html("p", { class: "empty", role: "status" }, missing));
		return;
	}
	// The stream is silent while a row stands still, so spans that are still running go by the table's clock.
	const now = (secondsBetween(row.as_of, clock) ?? 0) > 0 ? clock : row.as_of;
	const furthest = row.timeline.findLastIndex((step) => step.time);
	show(
		"row-state",
		furthest >= 0 && html("span", { class: "badge accent" }, row.timeline[furthest].status),
		html("span", { class: "badge" }, states[row.state]),
		row.archived && html("span", { class: "badge" }, "Archived"),
		row.overdue_since && html("span", { class: "badge warning" }, "Overdue"),
	);
	show(
		"row-steps",
		html("ol", { class: "steps" }, ...row.timeline.map((step, i) => drawStep(step, i < furthest, now))),
		html("p", { class: "deadlines" }, overdue(row, now), nextDeadline(row, now)),
	);
	show("row-columns", ...columns(table, row.row));
}

/** @param {Step} step @param {boolean} passed @param {Time} now */
function drawStep(step, passed, now) {
	const seconds = step.current ? secondsBetween(step.time, now) : step.seconds;
	const kind = [step.time && "reached", passed && "passed"].filter(Boolean).join(" ");
	return html(
		"li",
		{ class: kind, "aria-current": step.current ? "step" : "false" },
		html("strong", {}, step.status),
		html("span", { class: "note" }, step.time ? time(step.time) : "Not reached"),
		seconds !== null && html("span", { class: "spent" }, `${span(seconds)} ${step.current ? "so far" : "in stage"}`),
	);
}

/** @param {Timeline} row @param {Time} now */
function overdue({ overdue_since: since }, now) {
	return (
		since && html("span", { class: "late" }, `Overdue by ${span(secondsBetween(since, now))}, since ${time(since)}`)
	);
}

/** @param {Timeline} row @param {Time} now */
function nextDeadline({ next_deadline: deadline, timeline }, now) {
	if (!deadline) return null;
	const goals = timeline.filter((step) => deadline.milestones.includes(step.milestone)).map((step) => step.status);
	const left = span(Math.max(0, secondsBetween(now, deadline.due) ?? 0));
	return html("span", {}, `Next deadline: ${goals.join(" or ")} by ${time(deadline.due)}, in ${left}`);
}

/** @param {Table} table @param {Row} row */
function columns(table, row) {
	const comments = new Map(table.columns.map(({ name, comment }) => [name, comment]));
	return Object.entries(row).map(([name, value]) =>
		html(
			"div",
			{},
			html("dt", { class: "note", title: comments.get(name) ?? "" }, name),
			html("dd", {}, value === null ? none : String(value)),
		),
	);
}
