/** A command, a kernel, a range and a line of source are named like a script tag. */
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { drawn, goTo, pointOn, scenario, sees, setting } from "./browser.ts";

const hostile = setting("HOSTILE");

async function staysText(page: Page, within: string): Promise<void> {
  await sees(page.locator(within), hostile);
  assert.equal(await page.locator("img, #app script").count(), 0);
  assert.equal(await page.evaluate("window.hacked"), undefined);
}

for (const form of ["SERVED", "EXPORTED"]) {
  scenario(`names stay text: ${form}`, `${setting(form)}#t=0_1000000`, async (page) => {
    await staysText(page, "h1");
    await staysText(page, ".bar-list");
    await goTo(page, "Timeline");
    await drawn(page);
    const kernel = await pointOn(page, "stream/1", 0.77);
    await page.mouse.move(...kernel);
    await staysText(page, ".tooltip");
    await page.mouse.click(...kernel);
    await staysText(page, ".details");
    await sees(page.getByRole("list", { name: "Causes" }), "cudaLaunchKernel");
    await staysText(page, "tr:has-text('Range')");
    await page.getByRole("link", { name: "Open kernel" }).click();
    await staysText(page, ".title");
    await goTo(page, "Source");
    await staysText(page, ".listing");
    await goTo(page, "Flame graph");
    await page.getByRole("img", { name: "Flame graph" }).hover({ position: { x: 50, y: 66 } });
    await staysText(page, ".tooltip");
  });
}

scenario("names stay text: SVG", setting("SVG"), async (page) => {
  const titles = await page.locator("title").allTextContents();
  assert.equal(titles.filter((title) => title.includes(hostile)).length, 2);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.evaluate("window.hacked"), undefined);
});
