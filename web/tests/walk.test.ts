/** On what `diagnose` recorded on an H100, in tests/data/viewer. */
import assert from "node:assert/strict";
import { drawn, goTo, scenario, sees, setting } from "./browser.ts";

for (const form of ["SERVED", "EXPORTED"]) {
  scenario(`finding, timeline, kernel, source line: ${form}`, setting(form), async (page) => {
    const finding = page.locator('[data-rule="uncoalesced-access"]', { hasText: "copy_strided" });
    const place = (await finding.getByRole("link", { name: /textbook\.cu:/ }).textContent())!;
    await finding.getByRole("link", { name: "Show on timeline" }).click();
    await drawn(page);
    const details = page.getByRole("complementary", { name: "Selected event" });
    await sees(details.getByRole("heading"), "copy_strided");

    await details.getByRole("link", { name: "Open kernel" }).click();
    await sees(page.locator("h1"), "copy_strided");
    await sees(page.getByRole("img", { name: "Memory hierarchy" }), "2.10 M instructions");
    await page.locator("#WarpStateStats .term").first().hover();
    await page.getByRole("tooltip").locator("p").first().waitFor();

    await page.getByRole("link", { name: place }).click();
    const linked = (pane: string) => page.getByRole("region", { name: pane }).locator(".linked");
    await sees(linked("CUDA"), "in[");
    assert.equal(`textbook.cu:${await linked("CUDA").getAttribute("data-number")}`, place.trim());
    await sees(linked("PTX"), "ld.global");
    await sees(linked("SASS"), "LDG");
    await page.getByRole("region", { name: "SASS" }).getByText("EXIT").last().click();
    await linked("SASS").getByText("LDG").waitFor({ state: "detached" });

    await page.getByRole("button", { name: "PTX" }).click();
    await page.getByRole("region", { name: "PTX" }).waitFor({ state: "detached" });
    await page.getByRole("searchbox").fill("STG");
    await page.keyboard.press("Enter");
    await sees(page.locator(".code-row.chosen"), "STG");
    await sees(linked("CUDA"), "in[");

    await goTo(page, "Overview");
    await finding.getByRole("link", { name: place }).click();
    await sees(linked("CUDA"), "in[");
  });
}

scenario("the source is that of the chosen launch", setting("SERVED"), async (page) => {
  await page.locator(".bar-list").getByRole("link", { name: "copy_strided" }).click();
  await goTo(page, "Overview");
  await page
    .locator('[data-rule="bank-conflicts"]')
    .getByRole("link", { name: /textbook\.cu:/ })
    .first()
    .click();
  await sees(page.getByRole("region", { name: "CUDA" }).locator(".linked"), "tile[");
});

scenario("another launch is the baseline", `${setting("SERVED")}#page=kernels`, async (page) => {
  await page.getByRole("row", { name: /fma_bound<double>/ }).click();
  await sees(page.getByRole("img", { name: "Roofline" }), "FP64");
  const baseline = page.getByLabel("Baseline", { exact: true });
  const other = await baseline
    .locator("option", { hasText: "fma_bound<float>" })
    .getAttribute("value");
  await baseline.selectOption(other);
  await sees(page.locator(".figures .change").first(), /^\+\d/);
  await sees(page, "Rings are the baseline");
});

scenario(
  "a finding leads to a line of Python",
  `${setting("SERVED")}#report=torch_step`,
  async (page) => {
    const finding = page.locator('[data-rule="launch-bound"]');
    await finding.getByRole("link", { name: "Show on timeline" }).click();
    await page.getByRole("list", { name: "Effects" }).waitFor();
    await page.locator(".stack li").first().waitFor();
    await page.goBack();
    await finding.getByRole("link", { name: /torch_step\.py:/ }).click();
    await sees(page.locator(".code-row.linked"), /model|loss|optimizer/);
  },
);
