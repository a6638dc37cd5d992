import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";
import { useCluster, writeJob } from "../support/cluster.js";
import { FAILING, HOSTILE, SKEWED, WAITING } from "./jobs.js";

jest.setTimeout(240_000);
const cluster = useCluster({ env: { CROUPIER_UI: "127.0.0.1:0" } });
let browser: Browser;
let page: Page;
/** Script errors, breaches of the content policy, and requests to anywhere else. */
let faults: string[];

beforeAll(async () => {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
});
afterAll(() => browser?.close());

beforeEach(async () => {
  faults = [];
  page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  page.setDefaultTimeout(90_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security") && faults.push(message.text()));
  page.on("request", (request) => new URL(request.url()).hostname === "127.0.0.1" || faults.push(request.url()));
});
afterEach(async () => {
  await page.close();
  expect(faults).toEqual([]);
});

async function open(name, text, args = []) {
  const job = cluster.submit(writeJob(join(cluster.dir, name), text), { args });
  await page.goto((await job.printed(/^UI: (\S+)\n/m))[1]);
  return { job };
}

const reaches = (state) => page.locator(`.title .badge.${state}`).waitFor();
const card = (name) => page.getByRole("region", { name });

/** Set SCREENSHOTS to a folder to look at the pages. */
async function photograph(name) {
  if (!process.env.SCREENSHOTS) return;
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`), fullPage: true });
  }
}

test("a running job is followed to its end without a reload", async () => {
  const gate = join(cluster.dir, "gate");
  await open("running.ts", WAITING, [gate]);
  await card("All stages").getByText("1 / 2").waitFor();
  await card("Timeline").locator(".time.running").waitFor();
  expect(page.url()).not.toContain("ticket");
  await photograph("running");
  writeFileSync(gate, "");
  await reaches("succeeded");
  expect(await card("Stage graph").innerText()).toMatch(/\d (B|KB)\s+sort[\s\S]*reduceByKey[\s\S]*coalesce/);
  expect(await page.locator(".diagnosis", { hasText: "Hot key" }).count()).toBe(0);
});

test("a running job can be cancelled", async () => {
  const { job } = await open("endless.ts", WAITING, ["never"]);
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Cancel" }).click();
  await reaches("stopped");
  expect(await job.ended).toMatchObject({ status: 1, stderr: expect.stringContaining("cancelled from the web UI") });
});

test("a skewed job shows its hot key as text, and the partition that holds it", async () => {
  await open("<b>skewed.ts", SKEWED, [HOSTILE]);
  await reaches("succeeded");
  expect(await page.locator("h1").innerText()).toBe("<b>skewed.ts");
  expect(await page.locator(".diagnosis").first().innerText()).toContain("The key '<img src=x onerror=alert(1)>");
  expect(await card("Stage graph").innerText()).toContain("<b>skewed.ts:6");
  await page.getByRole("link", { name: "Show stage 1" }).click();
  await card("Timeline of stage 1").locator(".time").first().waitFor();
  expect(await card("Partition sizes").locator(".sizes .hot").count()).toBe(1);
  expect(await page.locator("main img").count()).toBe(0);
  expect(await page.locator("main").textContent()).not.toMatch(/\p{Bidi_Control}/u);
  await photograph("skewed");

  await page.setViewportSize({ width: 400, height: 800 });
  await page.waitForFunction(`document.querySelector(".stage.chosen").getBoundingClientRect().right < 400`);
  const overflows = `[document.documentElement, ...document.querySelectorAll(".scroll:has(table)")]
    .filter((element) => element.scrollWidth > element.clientWidth).length`;
  expect(await page.evaluate(overflows)).toBe(0);
  await photograph("narrow");
});

test("a failed job shows its message as text, with the user's line", async () => {
  await open("failing.ts", FAILING, [HOSTILE]);
  await reaches("failed");
  expect(await page.locator(".failure > pre:not(.source)").innerText()).toMatch(
    /<img src=x onerror=alert\(1\)>[\s\S]*failing\.ts:5/,
  );
  expect(await page.locator(".source").innerText()).toContain("if (n === 7) throw new Error(message)");
  await card("Timeline").locator(".time.failed").waitFor();
  expect(await page.locator("main img").count()).toBe(0);
  await photograph("failed");
});

test("runs that were saved in format version 1 are drawn", async () => {
  const history = cluster.command(["history", resolve("tests/ui/saved")]);
  await page.goto((await history.printed(/^UI: (\S+)\n/m))[1]);
  await page.getByRole("link", { name: "skewed.ts" }).click();
  await card("Partition sizes").getByText("'guest'").waitFor();
  await card("Timeline").locator(".time").first().waitFor();
  await page.goBack();
  await page.getByRole("link", { name: "failing.ts" }).click();
  await card("Slowest tasks").getByText("retry 3").waitFor();
  expect(await page.locator("main").innerText()).not.toMatch(/undefined|NaN/);
});

test("100,000 tasks make a small page", async () => {
  const { job } = await open("many.ts", "(cx) => cx.range(0, 100_000, { partitions: 100_000 }).count()");
  expect((await job.result).value).toBe(100_000);
  await reaches("succeeded");
  await card("Slowest tasks").getByText("1–8 of 100,000").waitFor();
  await card("Slowest tasks").getByRole("button", { name: "Next" }).click();
  await card("Slowest tasks").getByText("9–16 of 100,000").waitFor();
  expect(await card("Timeline").locator(".time").count()).toBeGreaterThan(1);
  expect(await page.locator("*").count()).toBeLessThan(3000);
  await photograph("many");
});

test("without a ticket the page asks for the token, and then lists the cluster", async () => {
  await cluster.run(writeJob(join(cluster.dir, "listed.ts"), "() => 1"));
  await page.goto((await cluster.driver.logged("Ready")).ui);
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("The token was refused.").waitFor();
  await page.getByLabel("Token").fill(cluster.token);
  await page.keyboard.press("Enter");
  await card("Applications").getByRole("link", { name: "listed.ts" }).waitFor();
  expect(await card("Executors").innerText()).toContain(cluster.executors[1].id);
  await photograph("overview");
});
