/** Light or dark. It is the reader's own choice, so it is kept in the browser and not in links. */
import { useEffect, useState } from "preact/hooks";

const root = document.documentElement;
const changes = new EventTarget();

const STORED_AS = "warpglass-theme";

/** Null in a sandbox, such as Jupyter's for an exported page, where even a look at it throws. */
function storage(): Storage | null {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

export function applyTheme(): void {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = storage()?.getItem(STORED_AS) ?? preferred;
}

export function toggleTheme(): void {
  root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
  storage()?.setItem(STORED_AS, root.dataset.theme);
  changes.dispatchEvent(new Event("change"));
}

/** The theme's colours, for a canvas. */
export type Palette = Record<"text" | "muted" | "line" | "surface" | "band" | "accent", string>;

function readPalette(): Palette {
  const style = getComputedStyle(root);
  const names = ["text", "muted", "line", "surface", "band", "accent"];
  return Object.fromEntries(
    names.map((name) => [name, style.getPropertyValue(`--${name}`)]),
  ) as Palette;
}

export function usePalette(): Palette {
  const [palette, setPalette] = useState(readPalette);
  useEffect(() => {
    const listener = () => setPalette(readPalette());
    changes.addEventListener("change", listener);
    return () => changes.removeEventListener("change", listener);
  }, []);
  return palette;
}
