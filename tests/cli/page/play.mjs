// Plays one scene in Chromium. Usage: play.mjs PLAYWRIGHT_FOLDER URL SCENE BROWSER [PICTURES]
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import * as scenes from './scenes.mjs';

const [folder, url, scene, executablePath, pictures] = process.argv.slice(2);
const require = createRequire(folder);
const browser = await require('playwright').chromium.launch({ executablePath });
const context = await browser.newContext();
context.setDefaultTimeout(120_000);
const errors = [];
context.on('weberror', (error) => errors.push(error.error().message));

// Holds the screen to what every screen owes: it fits, it is accessible in light and dark, and no text has run as code.
async function look(page, name) {
  for (const [width, height, colorScheme] of [[390, 800, 'dark'], [1100, 800, 'light']]) {
    await page.setViewportSize({ width, height });
    await page.emulateMedia({ colorScheme });
    assert.ok((await page.evaluate('document.documentElement.scrollWidth')) <= width, `${name} is wider than ${width}`);
    await page.evaluate(require('axe-core').source);
    const { violations } = await page.evaluate('axe.run({ iframes: false })');
    const serious = violations.filter(({ impact }) => ['serious', 'critical'].includes(impact));
    assert.deepEqual(serious.map(({ id, nodes }) => `${name}: ${id}: ${nodes[0].html}`), []);
    if (pictures) await page.screenshot({ path: `${pictures}/${name}-${width}.png`, fullPage: true });
  }
  assert.doesNotMatch(await page.title(), /FORGED/);
}

async function open() {
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

const page = await open();
try {
  await scenes[scene]({ page, open, look, url });
  assert.deepEqual(errors, []);
} catch (error) {
  console.error(await page.innerText('body'));
  throw error;
} finally {
  await browser.close();
}
