// Looks for what a report could hide from a reader with a phone, and prints what was seen.
// Arguments: the browser, the page, and the searches to try.
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath, report, ...searches] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 360, height: 700 } });
// On a busy machine a step can take longer than the default of 30 seconds.
page.setDefaultTimeout(300_000);
await page.goto(pathToFileURL(report).href);
const memories = () => page.locator(".timeline > li:visible p:first-of-type").allTextContents();
const seen = { found: {} };

const files = () => page.locator("#files li:visible").count();
seen.files = [await files()];
await page.locator("#files summary", { hasText: /Show \d+ more/ }).click();
seen.files.push(await files());

const long = page.locator(".compaction[open] .long").first();
const showsEnd = async () => (await long.innerText()).includes("THE END");
seen.showsEnd = [await showsEnd()];
await long.getByText("Show all").click();
seen.showsEnd.push(await showsEnd());

seen.coveredMarks = await page.evaluate(() => {
  const boxes = [...document.querySelectorAll(".cut a")].map((mark) => mark.getBoundingClientRect());
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const covered = boxes.filter((box) => boxes.some((other) => other !== box && overlap(box, other)));
  return `${covered.length} of ${boxes.length}`;
});

seen.scrolling = await page.evaluate(() => {
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  const scrolls = (box) => /auto|scroll/.test(getComputedStyle(box).overflow);
  return [...document.querySelectorAll("body *")].filter(scrolls).length;
});
seen.width = await page.evaluate(() => document.documentElement.scrollWidth);

for (const search of searches) {
  await page.fill("[type=search]", search);
  seen.found[search] = await memories();
}

await page.fill("[type=search]", "");
await page.locator("[type=search]").pressSequentially(searches[0]);
await page.goto("about:blank");
await page.goBack();
// A timer that is set now runs after any that the page has set.
await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
seen.afterBack = [await page.inputValue("[type=search]"), await memories()];
console.log(JSON.stringify(seen));
await browser.close();
