/** What the viewer keeps, and what it must not: on `steps` and `again`, two copies of one report. */
import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import type { Page } from "playwright-core";
import { details, drawn, drop, goTo, pointOn, scenario, sees, setting } from "./browser.ts";

const home = setting("SERVED");
const timeline = `${home}#report=steps&page=timeline`;
const firstStep = `${timeline}&t=0_1000000`;

const row = (page: Page, track: string) => page.locator(`[data-track="${track}"]`);
const scrolled = (page: Page, selector: string) =>
  page.locator(selector).evaluate((element) => element.scrollTop);

scenario(
  "a fold around the selection, the scroll and the sort outlast a reload",
  firstStep,
  async (page) => {
    await drawn(page);
    await page.mouse.click(...(await pointOn(page, "stream/1", 0.55)));
    await sees(details(page).getByLabel("Origin"), /^step$/);
    await row(page, "gpu/0").getByRole("button").click();
    await page.getByRole("tab", { name: "Statistics" }).click();
    await page.getByRole("button", { name: "Count" }).click();
    await page.setViewportSize({ width: 1440, height: 420 });
    await page.locator(".rows").evaluate((rows) => (rows.scrollTop = 30));
    await page.waitForURL(/top=/);
    await page.reload();
    await drawn(page);
    await sees(details(page), "scale");
    await sees(page.locator("th[aria-sort]"), "Count");
    assert.equal(await row(page, "stream/1").count(), 0);
    assert.equal(await scrolled(page, ".rows"), 30);

    await goTo(page, "Overview");
    await page.locator(".finding").first().waitFor();
    await page.locator(".scroller").evaluate((scroller) => (scroller.scrollTop = 200));
    await page.waitForURL(/y=200/);
    await goTo(page, "SQL");
    await page.getByRole("textbox", { name: "SQL" }).fill("SELECT 'unfinished");
    await page.goBack();
    await page.waitForFunction(() => document.querySelector(".scroller")!.scrollTop === 200);
    await page.goForward();

    await page.getByRole("link", { name: "Reports" }).click();
    await page.getByRole("row", { name: /^steps/ }).click();
    await goTo(page, "Timeline");
    await sees(page, "1.00 ms in view");
  },
);

scenario("a table's and the details' positions outlast a reload", firstStep, async (page) => {
  await drawn(page);
  await page.mouse.click(...(await pointOn(page, "stream/1", 0.55)));
  await page.locator(".stack li").first().waitFor();
  await page.keyboard.press("0");
  await sees(page, /^\d{3} events in view/);
  await page.locator(".panel tr.chosen").waitFor();
  const positions = { ".panel .list": 900, ".details": 20 };
  // The list moves to the chosen row some time after it is drawn, which may undo a first try.
  await page.waitForFunction((parts) => {
    for (const [part, top] of parts) document.querySelector(part)!.scrollTop = top;
    return /(?=.*y\.events=900)(?=.*y\.details=20)/.test(location.hash);
  }, Object.entries(positions));
  await page.reload();
  await page.locator(".panel tr.chosen").waitFor();
  await page.locator(".stack li").first().waitFor();
  await drawn(page);
  for (const [part, top] of Object.entries(positions))
    await page.waitForFunction(([at, to]) => document.querySelector(at)!.scrollTop === to, [
      part,
      top,
    ] as const);
});

scenario(
  "Back returns to a row that Show more added",
  `${home}#report=steps&page=sql&sql=FROM range(900)`,
  async (page) => {
    await page.getByRole("button", { name: "Show more" }).click();
    await page.getByRole("cell", { name: "899" }).scrollIntoViewIfNeeded();
    await page.waitForURL(/y\.result=/);
    const top = await scrolled(page, ".sql .list");
    await goTo(page, "Overview");
    await page.locator(".finding").first().waitFor();
    await page.goBack();
    await page.waitForFunction((to) => document.querySelector(".sql .list")?.scrollTop === to, top);
  },
);

scenario("pinned rows leave room for the others", firstStep, async (page) => {
  const pins = [
    "stream/1",
    "stream/2",
    "gpu/0/ranges",
    "gpu/0/idle",
    "thread/1/ranges/NVTX",
    "thread/1/calls/cuda",
  ];
  await page.setViewportSize({ width: 1440, height: 480 });
  await page.goto(`${firstStep}&pin=${pins.join("~")}&top=thread/1/samples`);
  await drawn(page);
  await row(page, "thread/1/samples").waitFor();
  await sees(page.locator(".row-label.pinned"), "· GPU 0");
});

scenario(
  "search starts from the view and tells its matches apart",
  `${timeline}&t=10000000_11000000`,
  async (page) => {
    await drawn(page);
    await page.getByRole("searchbox", { name: "Search the timeline" }).fill("onerror");
    await sees(page, "100 matches: 50 kernels, 50 ranges");
    await page.keyboard.press("Enter");
    await sees(page, "21 of 100 matches");
    await sees(details(page), /^Range$/);
  },
);

scenario("a step has statistics, a row its events, and F the span", timeline, async (page) => {
  await drawn(page);
  await page.getByRole("button", { name: "One step" }).click();
  await page.getByRole("row", { name: /onerror.* Kernel/ }).click();
  await sees(page, "1 event in the span");
  await page.getByRole("tab", { name: "Statistics" }).click();
  await page
    .getByRole("row", { name: / Idle / })
    .first()
    .click();
  await page
    .getByRole("row", { name: / Idle GPU 0/ })
    .first()
    .click();
  await details(page).waitFor();
  await page.keyboard.press("0");
  await page.keyboard.down("Shift");
  await page.mouse.move(...(await pointOn(page, "stream/1", 0.1)));
  await page.mouse.down();
  await page.mouse.move(...(await pointOn(page, "stream/1", 0.3)));
  await page.mouse.up();
  await page.keyboard.up("Shift");
  await page.keyboard.press("f");
  await sees(page, /^14\.\d ms in view/);
});

scenario(
  "statements stop, run again and keep their draft",
  `${home}#report=steps&page=sql`,
  async (page) => {
    const box = page.getByRole("textbox", { name: "SQL" });
    for (let count = 0; count < 7; count++) {
      await box.fill(
        `SELECT sum(hash(a.range + b.range + ${count})) FROM range(1e9::INT) a, range(1e9::INT) b`,
      );
      await page.getByRole("button", { name: "Run", exact: true }).click();
    }
    await page.getByRole("button", { name: "Stop" }).click();
    await sees(page, "The statement was stopped.");
    await page.getByRole("button", { name: "Run", exact: true }).click();
    await sees(page, "Running…");
    const long = `SELECT len('${"x".repeat(70_000)}')`;
    await box.fill(long);
    await goTo(page, "Kernels");
    await sees(page, "3 kernels");
    await goTo(page, "SQL");
    assert.equal(await box.inputValue(), long);
    await page.getByRole("button", { name: "Run", exact: true }).click();
    await sees(page, "70000");
  },
);

scenario(
  "Compare follows a new recording of B",
  `${home}#report=steps&page=compare&a=steps&b=again`,
  async (page) => {
    await sees(page, "51.0 ms → 51.0 ms");
    renameSync(setting("LONGER"), setting("AGAIN"));
    await sees(page, "51.0 ms → 101 ms");
  },
);

scenario(
  "a broken file stops no other, and ranks are joined",
  `${home}#page=reports`,
  async (page) => {
    await drop(page, [import.meta.filename, ...setting("RANKS").split(":")]);
    await sees(page.getByRole("alert"), /state\.test\.ts/i);
    await sees(page, "Straggler: none");
    await page.getByRole("link", { name: "Show rank 0 on the timeline" }).click();
    await sees(page.locator(".row-label"), "Rank 0");
  },
  /status of 422/,
);
