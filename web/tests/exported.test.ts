/** What an exported page does without a server, on the report of tests/ui/viewer/serving.py. */
import assert from "node:assert/strict";
import { drawn, pointOn, scenario, sees, setting } from "./browser.ts";

const firstStep = `${setting("EXPORTED")}#page=timeline&t=0_1000000`;

scenario("an idle gap and the critical path lead to recorded events", firstStep, async (page) => {
  await drawn(page);
  await page.mouse.click(...(await pointOn(page, "gpu/0/idle", 0.2)));
  await sees(page.getByRole("list", { name: "Effects" }), "scale");
  await page.mouse.click(...(await pointOn(page, "critical-path", 0.55)));
  await sees(page.getByRole("list", { name: "Leads to" }), "scale");
  await page.keyboard.press("Escape");

  for (const group of ["gpu/0", "process/1"])
    await page.locator(`[data-track="${group}"]`).getByRole("button").click();
  await sees(page, "No such event is in view.");
});

scenario("it opens where the browser forbids storage", firstStep, async (page) => {
  await page.addInitScript(
    "Object.defineProperty(window, 'localStorage', { get() { throw new Error('denied'); } })",
  );
  await page.reload();
  await page.getByRole("button", { name: "Theme" }).click();
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
});
