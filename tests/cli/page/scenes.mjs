// What a user does on the page. Each scene belongs to a test in page.rs.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';

const home = process.env.HOME;
const press = (page, name) => page.getByRole('button', { name, exact: true }).first().click();
const sees = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();

export async function wholeJob({ page, look }) {
  await page.keyboard.type('A counter for the people who come through my door. I want to start it over each day.');
  await page.setInputFiles('[type=file]', `${home}/my $(logo).png`);
  await look(page, 'say');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');

  await sees(page, 'Which currency do you count in?');
  await look(page, 'interview');
  await press(page, 'Dollars');
  await sees(page, 'Is this what you meant?');
  const sketch = page.frameLocator('[title="The sketch on a phone"]');
  await sees(sketch, 'Count: 12');
  assert.match(await sketch.locator('img').getAttribute('src'), /^data:image\/png/);
  await page.getByLabel('Example 1 of task reset').fill('After two clicks, Reset shows Count: 0');
  await page.getByLabel('Strike').nth(1).check();
  await page.getByLabel('Strike').nth(2).check();
  await look(page, 'plan');
  await press(page, 'Build it');

  await sees(page, /The \w+ is .*: Start the count over/);
  await look(page, 'watch');
  await page.reload();
  await sees(page, 'Can I ship this?');
  await page.getByText(/See all \d+ steps/).click();
  await press(page, 'Next');
  await sees(page, 'Step 2 of');
  await press(page, 'Try it');
  const app = page.frameLocator('[title="Your app"]');
  await press(app, 'Add one');
  await page.getByLabel('Ask a question').fill('How do I get this online?');
  await press(page, 'Ask');
  await sees(page, 'Put it on a host that runs Node');
  await sees(app, 'Count: 1');
  await look(page, 'judge');

  await page.locator('#answer .picture').first().click();
  await page.getByLabel('What should be different here?').fill('Make this green');
  await look(page, 'comment');
  await press(page.getByRole('dialog'), 'Plan the next version');
  await press(page, 'Build it');
  await sees(page, 'Yes, after a look.');
  await sees(page, 'This is an earlier version');
  await press(page, 'Stop trying it');
  await look(page, 'look');
  await press(page, 'Looks right');
  await page.getByRole('heading', { name: /^Can I ship this\? Yes\.$/ }).waitFor();

  await press(page, 'Open a pull request');
  await sees(page, 'See the pull request');
  await press(page, 'Keep it');
  await sees(page.locator('#next'), 'You have kept this');
  await page.locator('#next').getByRole('heading', { name: 'Done' }).waitFor();
  await page.getByRole('button', { name: 'Keep it' }).waitFor({ state: 'detached' });
  await look(page, 'landed');
  await page.getByRole('link', { name: 'Start the count over' }).click();
  await sees(page, 'Evidence: proven');
  await look(page, 'trail');
}

export async function nothingYet({ page, look }) {
  await sees(page, 'TEST_KEY');
  await look(page, 'missing');
  await press(page, 'Make a plan');
  await sees(page, 'The box is empty');
  const goal = page.getByLabel('What do you want?');
  await goal.fill('A site for my studio');
  for (const [file, refusal] of [['odd.png', 'is not a kind of file'], ['big.png', 'is over 3.5 MB']]) {
    await page.setInputFiles('[type=file]', `${home}/${file}`);
    await press(page, 'Make a plan');
    await sees(page, refusal);
  }
  await page.setInputFiles('[type=file]', []);
  await press(page, 'Make a plan');
  await sees(page, 'That did not start');
  assert.equal(await goal.inputValue(), 'A site for my studio');
}

export async function twoTabs({ page, open, look }) {
  const other = await open();
  await sees(other, 'Which currency?');
  await look(other, 'blocked');
  await other.getByLabel('What should be different?').fill('Half a thought');
  await page.getByLabel('Your answer').fill('Euros, please');
  await press(page, 'Send');
  await sees(other, 'The Generator is building it');
  assert.equal(await other.getByText('Which currency?').count(), 0);

  await press(other, 'Stop');
  await sees(page, 'The team has stopped');
  await look(page, 'stopped');
  writeFileSync(`${home}/stopped`, '');
  await page.context().setOffline(true);
  await sees(page, 'lost touch');
  await page.context().setOffline(false);
  await press(page, 'Carry on');
  await sees(other, 'Can I ship this?');
  assert.equal(await other.getByLabel('What should be different?').inputValue(), 'Half a thought');
  await other.locator('#tasks a').click();
  await sees(other, 'Euros, please');
  await look(other, 'hostile-trail');

  page.on('dialog', (dialog) => dialog.accept());
  await press(page, 'Undo');
  await sees(page, 'checked with no test needed');
  await sees(page, 'Can I ship this?');
}

export async function manyTasks({ page, look }) {
  await sees(page, '0 of 200 finished');
  await look(page, 'many');
  await page.getByRole('heading', { name: 'Tasks' }).click();
  await sees(page, 'Write page 200 of the manual');
  await page.getByRole('link', { name: 'Numbers' }).click();
  await sees(page, 'Double a number');
  await look(page, 'past');
}

export async function strangers({ page, open, url }) {
  const heard = [];
  const app = createServer((request, response) => {
    heard.push(JSON.stringify(request.headers));
    response.setHeader('content-type', 'text/html');
    response.end(`<iframe src="${request.url === '/told' ? url : ''}"></iframe>`);
  }).listen(0, '127.0.0.1');
  await once(app, 'listening');
  const address = `http://127.0.0.1:${app.address().port}`;

  const answered = [];
  page.context().on('response', (response) => answered.push(response.url()));
  await page.reload();
  await sees(page.frameLocator('[title="The sketch on a phone"]'), 'Drawn');
  assert.deepEqual(answered.filter((it) => /ran|seen/.test(it.split('/').at(-1))), []);

  // Even a stranger who has been told the address can neither frame the page nor press a button.
  const other = await open();
  await other.evaluate((to) => { location.href = to; }, `${address}/told`);
  await other.waitForURL(`${address}/told`);
  assert.notEqual(other.frames()[1].url(), url);
  await other.evaluate(async (to) => {
    const body = new FormData();
    body.set('act', 'deny');
    body.set('id', 'plan-v1');
    await fetch(to, { method: 'POST', mode: 'no-cors', body }).catch(() => {});
  }, `${url}act`);
  assert.ok(heard.length > 0 && !heard.join().includes(url.split('/').at(-2)));
  app.close();
  app.closeAllConnections();
}
