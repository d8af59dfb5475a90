// Builds and updates the document. Strings only ever become text nodes or attribute values, never markup.

/** @typedef {Node | string | false | null} Child */
/** @typedef {Record<string, string | number>} Attributes */

/** @param {string} namespace @returns {(tag: string, attributes?: Attributes, ...children: Child[]) => Element} */
function maker(namespace) {
	return (tag, attributes = {}, ...children) => {
		const element = document.createElementNS(namespace, tag);
		for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
		element.append(...nodes(children));
		return element;
	};
}

export const html = maker("http://www.w3.org/1999/xhtml");
export const svg = maker("http://www.w3.org/2000/svg");

/** @param {Child[]} children */
function nodes(children) {
	return children.flatMap((child) => (child ? [typeof child === "string" ? new Text(child) : child] : []));
}

/** @param {string} id */
export function byId(id) {
	const element = document.getElementById(id);
	if (!element) throw new Error(`index.html has no #${id}`);
	return element;
}

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id));

/**
 * Sets an element's content, touching only what differs, so that focus, selection and scrolling survive a refresh
 * and a screen reader hears only news.
 * @param {string} id @param {Child[]} children
 */
export function show(id, ...children) {
	patch(byId(id), nodes(children));
}

/** @param {Element} parent @param {Node[]} wanted */
function patch(parent, wanted) {
	const present = [...parent.childNodes];
	for (const extra of present.slice(wanted.length)) extra.remove();
	wanted.forEach((node, i) => {
		const old = present[i];
		if (!old) parent.append(node);
		else if (old.isEqualNode(node)) return;
		else if (old instanceof Element && node instanceof Element && old.tagName === node.tagName) {
			for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
			for (const { name, value } of node.attributes)
				if (old.getAttribute(name) !== value) old.setAttribute(name, value);
			patch(old, [...node.childNodes]);
		} else old.replaceWith(node);
	});
}

/** A labelled number, for a description list. @param {string} label @param {string} value @param {string} note */
export function figure(label, value, note, tone = "") {
	return html(
		"div",
		{ class: `figure ${tone}` },
		html("dt", {}, label),
		html("dd", { class: "value" }, value),
		html("dd", { class: "note" }, note),
	);
}

/** @param {(string | false)[]} labels */
export function headings(labels, attributes = {}) {
	const cells = labels.map((label) => label !== false && html("th", { scope: "col" }, label));
	return html("thead", attributes, html("tr", {}, ...cells));
}

/** A horizontal bar that fills a share of its cell. @param {number} share */
export function bar(share, tone = "") {
	const width = `${share > 0 ? Math.max(share * 100, 0.8) : 0}%`;
	return svg("svg", { class: `bar ${tone}`, "aria-hidden": "true" }, svg("rect", { width, height: "100%", rx: 3 }));
}
