// What the user has chosen to see. It lives in the address's hash, so that every view is a link.

/** @typedef {"key" | "find" | "last" | "from" | "to" | "by" | "measure" | "sort"} Choice */

const current = () => new URLSearchParams(location.hash.slice(1));

/** @param {Choice} name */
export const chosen = (name) => current().get(name);

/** The link to this view with some choices changed; null removes one. @param {Partial<Record<Choice, string | null>>} changes */
export function link(changes) {
	const choices = current();
	for (const [name, value] of Object.entries(changes)) {
		if (value === null) choices.delete(name);
		else choices.set(name, value);
	}
	return `#${choices}`;
}

/** @param {Parameters<typeof link>[0]} changes @param {boolean} amends Whether to replace the current history entry. */
export function choose(changes, amends = false) {
	const { scrollX, scrollY } = window;
	if (amends) location.replace(link(changes));
	else location.hash = link(changes);
	scrollTo(scrollX, scrollY); // An empty hash means the top of the page.
}

/** Calls back now, and whenever a choice changes. @param {() => void} changed */
export function follow(changed) {
	addEventListener("hashchange", changed);
	changed();
}
