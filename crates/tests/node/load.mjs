// Prints the median time in which a page is loaded and painted, in milliseconds. Arguments: the browser, and the page.
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.argv[2] });
const times = [];
while (times.length < 5) {
  const page = await browser.newPage();
  await page.goto(pathToFileURL(process.argv[3]).href);
  times.push(await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))));
}
console.log(Math.round(times.sort((one, other) => one - other)[2]));
await browser.close();
