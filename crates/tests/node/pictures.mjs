// Takes the README's pictures. Arguments: the browser, the demo's coloured output, its report, and where they go.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath, demo, report, folder] = process.argv.slice(2);
const colours = { 32: "#56cf95", "38;5;208": "#ff9f43", 36: "#5fd7e7", 31: "#ff8a84" };
// eslint-disable-next-line no-control-regex -- A terminal's colours are control characters.
const bars = new Map([...readFileSync(demo, "utf8").matchAll(/\x1b\[([\d;]+)m([█░][^\x1b]*)/g)].map(([, code, bar]) => [code, bar]));
const lines = [...bars].map(([code, bar]) => `<div style="color:${colours[code]}">${bar}</div>`).join("");
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1100, height: 1840 }, deviceScaleFactor: 1.5 });
await page.setContent(`<main style="width:max-content;padding:14px 22px;background:#16181d;font:16px/1.8 'DejaVu Sans Mono',monospace">${lines}</main>`);
await page.locator("main").screenshot({ path: `${folder}/status-line.png` });
await page.goto(pathToFileURL(report).href);
await page.screenshot({ path: `${folder}/report.png` });
await browser.close();
