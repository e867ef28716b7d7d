// Uses a report as a person would, and prints what was seen. Arguments: the browser, and the page.
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.argv[2] });
const page = await browser.newPage();
// On a busy machine a step can take longer than the default of 30 seconds.
page.setDefaultTimeout(300_000);
const seen = { requests: [], problems: [] };
page.on("request", (request) => request.isNavigationRequest() || seen.requests.push(request.url()));
page.on("pageerror", (error) => seen.problems.push(error.message));
page.on("console", (message) => seen.problems.push(message.text()));
await page.goto(pathToFileURL(process.argv[3]).href);
const memories = () => page.locator(".timeline > li:visible p:first-of-type").allTextContents();
const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
const tabTo = async (selector) => {
  for (let presses = 0; presses < 60 && !(await page.evaluate((wanted) => document.activeElement.matches(wanted), selector)); presses++) {
    await page.keyboard.press("Tab");
  }
};

seen.text = await page.locator("main").innerText();
seen.markup = await page.locator("main :is(img, script, iframe, marquee)").count();
await tabTo(".cut a");
await page.keyboard.press("Enter");
await page.locator("#compaction-1[open]").waitFor();
await tabTo("[type=search]");
await page.keyboard.type("缓存 REDIS");
seen.searched = await memories();
await page.keyboard.type(" zanzibar");
seen.saysNoMatch = await page.locator("#no-match").isVisible();
await page.fill("[type=search]", "");
await page.selectOption("select", "blockers");
seen.filtered = await memories();
await tabTo("[type=checkbox]");
await page.keyboard.press("Space");
seen.active = await memories();
const light = await background();
await page.emulateMedia({ colorScheme: "dark" });
seen.hasDarkTheme = light !== (await background());
await page.setViewportSize({ width: 360, height: 700 });
seen.phoneWidth = await page.evaluate(() => document.documentElement.scrollWidth);
console.log(JSON.stringify(seen));
await browser.close();
