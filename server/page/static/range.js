// The range chooser.

import { byId, field, html, show } from "./dom.js";
import { choose, chosen, follow } from "./view.js";

/** @typedef {(status: Status) => {from: string, to: string}} Range */

const presets = { day: [1, 7, 14, 90, 365], week: [1, 4, 13, 52], month: [1, 3, 6, 12] };

/** A day in the first of the last few periods. @param {string} today @param {Grain} grain @param {number} periods */
function countBack(today, grain, periods) {
	const day = new Date(today);
	if (grain === "month") day.setUTCMonth(day.getUTCMonth() - (periods - 1), 1);
	else day.setUTCDate(day.getUTCDate() - (periods - 1) * (grain === "week" ? 7 : 1));
	return day.toISOString().slice(0, 10);
}

/** @param {Table} table @returns {Range} */
export function startRange({ grain }) {
	byId("range").hidden = !grain;
	if (!grain) return () => ({ from: "", to: "" });

	const last = () => presets[grain].find((n) => String(n) === chosen("last"));
	const thisPeriod = grain === "day" ? "Today" : `This ${grain}`;
	show(
		"preset",
		html("option", { value: "" }, `Newest 30 ${grain}s with rows`),
		...presets[grain].map((n) => html("option", { value: n }, n === 1 ? thisPeriod : `Last ${n} ${grain}s`)),
		html("option", { value: "dates" }, "Between dates"),
	);
	const [preset, from, to] = ["preset", "from", "to"].map(field);
	byId("range").addEventListener("change", () => {
		if (preset.value !== "dates") choose({ last: preset.value || null, from: null, to: null });
		// A year that is half typed is out of range.
		else if (from.validity.valid && to.validity.valid) choose({ last: null, from: from.value, to: to.value });
	});
	follow(() => {
		const dates = !last() && (chosen("from") ?? chosen("to")) !== null;
		preset.value = dates ? "dates" : String(last() ?? "");
		byId("dates").hidden = !dates;
		for (const name of /** @type {const} */ (["from", "to"])) {
			const value = chosen(name) ?? "";
			if (field(name).value !== value) field(name).value = value; // Setting it would interrupt typing.
		}
	});

	return ({ clock }) => {
		const periods = last();
		if (!periods || !clock) return { from: chosen("from") ?? "", to: chosen("to") ?? "" };
		const today = clock.slice(0, 10);
		return { from: countBack(today, grain, periods), to: today };
	};
}
