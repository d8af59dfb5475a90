// The funnel by period: a column of rows for each period, and under it the share that reached each stage.

import { byId, show, svg } from "./dom.js";
import { figuresTable } from "./figures.js";
import { compact, count, percent, rows } from "./format.js";

// In pixels.
const columnsTop = 16;
const columnsBottom = 112;
const gridTop = columnsBottom + 26;
const lineHeight = 22;
const shareWidth = 23;
const countWidth = 33;
const dateWidth = 52;

/** @typedef {{label: string, tone: string, part: (figures: Figures) => number}} Line */

/** @param {Table} table @returns {(periods: Period[]) => void} */
export function startPeriods(table) {
	const partition = table.partitions.find(({ grain }) => grain)?.name ?? "";
	const staged = table.milestones.length > 1;
	/** @type {Line[]} */
	const lines = staged
		? table.milestones.map(({ status }, i) => ({ label: status, tone: "", part: (f) => f.stages[i].reached }))
		: [];
	if (table.has_deadlines) lines.push({ label: "Overdue", tone: "late", part: (f) => f.overdue });
	show("periods-title", `${staged ? "Funnel" : "Rows"} by ${table.grain}`);
	show(
		"periods-note",
		staged ? `Rows in each ${partition}, and the % that reached each stage` : `Partition ${partition}`,
	);

	const details = /** @type {HTMLDetailsElement} */ (byId("periods-details"));
	const holder = byId("periods-chart");
	/** @type {Period[]} */
	let periods = [];

	function draw() {
		byId("periods").hidden = periods.length === 0;
		show("periods-chart", holder.clientWidth > 0 && chart(table, periods, lines, holder.clientWidth));
		if (!details.open) return;
		const entries = periods.map(({ period, figures }) => ({ label: period, figures })).reverse();
		show("periods-table", ...figuresTable(table, partition, entries, false));
	}

	details.addEventListener("toggle", draw);
	// The chart's height is fixed and its width follows the holder, so drawing from here cannot loop.
	new ResizeObserver(draw).observe(holder);
	return (latest) => {
		periods = latest;
		draw();
	};
}

/** Puts one empty slot wherever periods without rows lie between two that have some. @param {Period[]} periods */
function withGaps(periods) {
	return periods.flatMap((period, i) =>
		i > 0 && Date.parse(period.from) - Date.parse(periods[i - 1].to) > 86_400_000 ? [null, period] : [period],
	);
}

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/** @param {string} label @param {number} width */
function shorten(label, width) {
	if (ruler.measureText(label).width <= width) return label;
	const letters = [...label].slice(0, 60);
	while (letters.length > 1 && ruler.measureText(`${letters.join("")}…`).width > width) letters.pop();
	return `${letters.join("")}…`;
}

/** @param {string} kind @param {number} x @param {number} y @param {string} content */
const text = (kind, x, y, content) => svg("text", { class: kind, x, y }, content);

/** @param {Table} table @param {Period[]} periods @param {Line[]} lines @param {number} width */
function chart(table, periods, lines, width) {
	const { fontSize, fontFamily } = getComputedStyle(byId("periods-chart"));
	ruler.font = `${fontSize} ${fontFamily}`;
	const labelsWidth = Math.min(width / 4, Math.max(32, ...lines.map(({ label }) => ruler.measureText(label).width)));
	const left = Math.ceil(labelsWidth) + 12;
	const slots = withGaps(periods);
	const slotWidth = (width - left) / slots.length;
	const most = periods.reduce((n, { figures }) => Math.max(n, figures.rows), 1);
	const datesEvery = Math.ceil(dateWidth / slotWidth);

	const drawn = slots.map((period, i) => {
		const x = left + i * slotWidth;
		const middle = x + slotWidth / 2;
		if (!period) return slotWidth > 12 && text("middle quiet", middle, columnsBottom - 8, "…");
		// Counted from the newest, which always has its date.
		const dated = (slots.length - 1 - i) % datesEvery === 0;
		const date = table.grain === "month" ? period.from.slice(0, 7) : period.from.slice(5);
		return svg(
			"g",
			{},
			svg("title", {}, tooltip(period, lines)),
			...slot(period.figures, most, lines, x, slotWidth),
			dated && text("middle quiet", Math.min(middle, width - dateWidth / 3), columnsBottom + 13, date),
		);
	});
	const description = `Rows by ${table.grain}. The table that follows has the figures.`;
	return svg(
		"svg",
		{ height: gridTop + lines.length * lineHeight, role: "img", "aria-label": description },
		slotWidth < countWidth && text("quiet", 0, columnsTop + 4, compact(most)),
		text("", 0, columnsBottom - 8, "Rows"),
		svg("line", { x1: left, x2: width, y1: columnsBottom + 0.5, y2: columnsBottom + 0.5 }),
		...lines.map(({ label }, i) => text("", 0, gridTop + (i + 0.5) * lineHeight, shorten(label, labelsWidth))),
		...drawn,
	);
}

/** @param {Period} period @param {Line[]} lines */
function tooltip({ period, figures }, lines) {
	const parts = lines.map(
		({ label, part }) => `${label}: ${count(part(figures))} (${percent(part(figures), figures.rows)})`,
	);
	return [`${period}: ${rows(figures.rows)}`, ...parts].join("\n");
}

/** One period's column and cells. @param {Figures} figures @param {number} most @param {Line[]} lines @param {number} x @param {number} width */
function slot(figures, most, lines, x, width) {
	const middle = x + width / 2;
	const height = Math.max(1, (figures.rows / most) * (columnsBottom - columnsTop));
	const columnWidth = Math.min(width * 0.68, 72);
	const gap = width > 8 ? 2 : 0;
	const top = columnsBottom - height;
	return [
		svg("rect", { x: middle - columnWidth / 2, y: top, width: columnWidth, height, rx: gap }),
		width >= countWidth && text("middle small", middle, top - 8, compact(figures.rows)),
		...lines.flatMap(({ tone, part }, i) => {
			const y = gridTop + i * lineHeight;
			const n = part(figures);
			// A few percent overdue matter, so that line's shade rises faster. The darkest shade keeps its label legible.
			const shade = 0.05 + 0.45 * (n / (figures.rows || 1)) ** (tone ? 0.5 : 2);
			const cell = { x: x + gap / 2, y: y + 1, width: width - gap, height: lineHeight - 2, rx: gap };
			return [
				svg("rect", { ...cell, class: `cell ${tone}`, "fill-opacity": shade.toFixed(2) }),
				width >= shareWidth &&
					text("middle small", middle, y + lineHeight / 2, percent(n, figures.rows, 0).replace("%", "")),
			];
		}),
	];
}
