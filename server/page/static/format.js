// Numbers, spans and times as text. The API writes times in the table's zone, so they are cut, never converted.

export const none = "–";

export const count = new Intl.NumberFormat("en").format;
const abbreviated = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

/** At most five characters. @param {number} n */
export const compact = (n) => (n < 10_000 ? count(n) : abbreviated(n));

/** @param {number} n */
export const rows = (n) => `${count(n)} ${n === 1 ? "row" : "rows"}`;

/** Groups the digits of a decimal that may be too long for a float. @param {string} text */
export const decimal = (text) => text.replace(/\d+/, (whole) => count(BigInt(whole)));

/** Never rounds some to none, or nearly all to all. @param {number} part @param {number} whole */
export function percent(part, whole, digits = 1) {
	if (whole === 0) return none;
	if (part === 0 || part === whole) return part ? "100%" : "0%";
	const step = 10 ** -digits;
	const value = (100 * part) / whole;
	return value < step / 2 ? `<${step.toFixed(digits)}%` : `${Math.min(value, 100 - step).toFixed(digits)}%`;
}

/** A span in its two largest units. @param {number | null} seconds @returns {string} */
export function span(seconds) {
	if (seconds === null) return none;
	const s = Math.round(seconds);
	if (s < 0) return `−${span(-s)}`;
	if (s < 60) return `${Math.abs(s)}s`;
	if (s < 3600) return `${Math.floor(s / 60)}m ${s % 60}s`;
	if (s < 86400) return `${Math.floor(s / 3600)}h ${Math.floor(s / 60) % 60}m`;
	return `${count(Math.floor(s / 86400))}d ${Math.floor(s / 3600) % 24}h`;
}

/** @param {Time} at */
export const time = (at) => (at ? `${at.slice(0, 10)} ${at.slice(11, 19)}` : none);

/** @param {Time} from @param {Time} to */
export const secondsBetween = (from, to) => (from && to ? (Date.parse(to) - Date.parse(from)) / 1000 : null);

/** @param {Time} at */
export const asOfFlush = (at) => (at ? `As of the last flush, ${time(at)}` : "Nothing has been flushed yet");

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));
