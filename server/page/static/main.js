// Starts the page and keeps it connected: one loop reads the status and hands it to every part.

import { get, hasToken, Refusal, setToken } from "./api.js";
import { byId, field, show } from "./dom.js";
import { reason, time } from "./format.js";
import { startGroups } from "./groups.js";
import { startHealth } from "./health.js";
import { startOverdue } from "./overdue.js";
import { startRange } from "./range.js";
import { startSearch } from "./search.js";
import { startSummary } from "./summary.js";
import { startTheme } from "./theme.js";

const pollMs = 2000;
const pollTimeoutMs = 10_000;

/** @param {Table} table @returns {((status: Status) => void)[]} */
function start(table) {
	document.title = `${table.name} · accrue`;
	show("name", table.name);
	show("comment", table.comment && `${table.comment} · `, `Times in ${table.timezone}`);
	const range = startRange(table);
	return [
		startSearch(table),
		startSummary(table, range),
		startGroups(table, range),
		startOverdue(table),
		startHealth(),
	];
}

/** @param {string} label @param {string} tone @param {string} problem */
function report(label, tone, problem) {
	byId("connection").className = `badge ${tone}`;
	show("connection", label);
	show("problem", problem);
}

/** @param {boolean} visible */
function showBoard(visible) {
	byId("board").hidden = byId("search").hidden = !visible;
	byId("sign-in").hidden = visible;
}

async function askForToken() {
	report("Locked", "", "");
	showBoard(false);
	show("refusal", hasToken() && "The server did not accept that token.");
	const input = field("token");
	input.focus();
	await new Promise((resolve) => {
		byId("sign-in").onsubmit = resolve;
	});
	setToken(input.value.trim());
	input.value = "";
	show("refusal");
}

/** @param {unknown} error @param {Status | undefined} last */
function reportOutage(error, last) {
	const what = error instanceof Refusal ? `The table is not available: ${reason(error)}.` : "Can’t reach the server.";
	const shown = last?.clock ? ` What you see is from ${time(last.clock)}.` : "";
	report("Offline", "bad", `${what}${shown} Trying again every few seconds.`);
}

async function run() {
	let definition = "";
	/** @type {ReturnType<typeof start> | undefined} */
	let parts;
	/** @type {Status | undefined} */
	let status;
	for (;;) {
		/** @type {[Table, Status] | undefined} */
		let answers;
		try {
			// The definition is read each time because a restart can fit between two polls.
			answers = [await get("table", {}, pollTimeoutMs), await get("status", {}, pollTimeoutMs)];
		} catch (error) {
			if (error instanceof Refusal && error.status === 401) {
				await askForToken();
				continue;
			}
			reportOutage(error, status);
		}
		byId("board").classList.toggle("stale", !answers);
		if (answers) {
			const table = answers[0];
			status = answers[1];
			definition ||= JSON.stringify(table);
			if (definition !== JSON.stringify(table)) return location.reload();
			showBoard(true);
			parts ??= start(table);
			if (status.problem) report("Not current", "warning", `The table is not being kept current: ${status.problem}`);
			else report("Live", "good", "");
			for (const part of parts) part(status);
		}
		await new Promise((resolve) => setTimeout(resolve, pollMs));
	}
}

addEventListener("submit", (event) => event.preventDefault());
startTheme();
run();
