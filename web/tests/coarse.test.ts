/** An exported page with more events than it can hold one by one. */
import assert from "node:assert/strict";
import { colouredPixels, drawn, scenario, sees, setting } from "./browser.ts";

scenario("it says so, and loses no event", `${setting("EXPORTED")}#page=timeline`, async (page) => {
  await sees(page, "coarsened");
  await drawn(page);
  assert.equal(await colouredPixels(page, "stream/2"), 1);
  await page.getByLabel("Rows").selectOption("gpu");
  await sees(page, "24,001 events in view");
});
