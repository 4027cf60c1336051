/** A report over the limit of what is analysed unasked. */
import { drawn, goTo, scenario, sees, setting } from "./browser.ts";

scenario("the middle is analysed at once, and all on request", setting("SERVED"), async (page) => {
  await sees(page, "in the middle of the run is analysed");
  await page.locator(".finding").first().waitFor();
  await goTo(page, "Timeline");
  await drawn(page);
  await page.getByRole("link", { name: "of the middle only" }).click();
  await page.getByRole("button", { name: "Analyse all" }).click();
  await sees(page, /^50 steps/);
});
