// Light or dark: the system's choice, unless the user has picked the other.

import { byId } from "./dom.js";

const themeKey = "accrue-theme";

export function startTheme() {
	const root = document.documentElement;
	root.dataset.theme = localStorage.getItem(themeKey) ?? "";
	byId("theme").addEventListener("click", () => {
		const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
		const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
		root.dataset.theme = next === system ? "" : next;
		localStorage.setItem(themeKey, root.dataset.theme);
	});
}
