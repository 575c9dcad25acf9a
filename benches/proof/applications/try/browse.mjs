// Builds the project's index.html with its own Vite, then runs the script on standard input,
// which uses the page in jsdom through the functions of `user`.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setTimeout as wait } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

const require = createRequire(`${process.cwd()}/`);
const { JSDOM } = require('jsdom');
const vite = await import(pathToFileURL('node_modules/vite/dist/node/index.js'));
const { output } = await vite.build({
  logLevel: 'error',
  build: { write: false, minify: false, modulePreload: false, rollupOptions: { treeshake: false } },
});
const built = (end) =>
  output.filter((file) => file.fileName.endsWith(end)).map((file) => file.code ?? file.source).join('\n');

let window;
let backend = {};
const sent = [];
const all = (selector) => [...window.document.querySelectorAll(selector)];
const text = () => window.document.body.textContent.replace(/\s+/g, ' ');

function expect(holds, complaint) {
  if (holds) return holds;
  console.log(`${text()}\nLET DOWN: ${complaint}`);
  process.exit(3);
}

// `storage` is what localStorage holds; `api` maps "METHOD /path" to the backend's answer, or to
// the status of its failure.
async function open({ storage = {}, api = backend } = {}) {
  backend = api;
  ({ window } = new JSDOM(built('.html'), {
    url: 'http://localhost/',
    runScripts: 'outside-only',
    pretendToBeVisual: true,
  }));
  for (const [key, value] of Object.entries(storage)) {
    window.localStorage.setItem(key, typeof value === 'string' ? value : JSON.stringify(value));
  }
  window.fetch = async (url, { method = 'GET', ...options } = {}) => {
    sent.push({ method, url, ...options });
    await wait(5);
    const answer = api[`${method} ${url}`] ?? 404;
    return typeof answer === 'number' ? new Response('{}', { status: answer }) : Response.json(answer);
  };
  window.document.head.appendChild(window.document.createElement('style')).textContent = built('.css');
  window.eval(`(() => {${built('.js')}\n})()`);
  await wait(150);
}

function field(label) {
  const found = all('label').find((node) => node.textContent.trim().startsWith(label));
  return expect(found?.control, `there is no field ${label}`);
}

const user = {
  all,
  expect,
  field,
  open,
  sent,
  reload: () => open({ storage: { ...window.localStorage } }),
  shows: (words) => expect(text().includes(words), `it does not show ${words}`),
  hides: (words) => expect(!text().includes(words), `it shows ${words}`),
  style: (selector) => window.getComputedStyle(expect(all(selector)[0], `there is no ${selector}`)),
  async click(name) {
    const named = (node) => (node.getAttribute('aria-label') ?? node.textContent.trim()) === name;
    expect(all('button, a, label, input').find(named), `there is nothing named ${name}`).click();
    await wait(100);
  },
  async fill(label, value) {
    const input = field(label);
    // React ignores a value that is set through the element's own property.
    Object.getOwnPropertyDescriptor(Object.getPrototypeOf(input), 'value').set.call(input, value);
    for (const type of ['input', 'change']) input.dispatchEvent(new window.Event(type, { bubbles: true }));
    await wait(50);
  },
};

const AsyncFunction = open.constructor;
await new AsyncFunction(...Object.keys(user), readFileSync(0, 'utf8'))(...Object.values(user));
process.exit(0);
