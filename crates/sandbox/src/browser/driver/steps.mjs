// Carries out the steps of `step.rs` as a person would, and says what came of each.
import { Broken, DESKTOP, PHONE, answered, oneLine, pause } from "./browser.mjs";
import { look } from "./look.mjs";
import { picture } from "./masking.mjs";

/** For a page to load, and for its server to come up. */
const LOAD = 15_000;
const START = Math.min(Number(process.env.AUTOBOTS_START_MS || LOAD), LOAD);
/** For an element or a text to appear. */
export const APPEAR = Number(process.env.AUTOBOTS_PATIENCE_MS || 5000);
/** A longer text is pasted. */
const LONGEST_TYPED = 200;
const GLANCE = 1024;
const READ = 8 * 1024;

const clip = (text, most) => (text.length > most ? `${text.slice(0, most)}\n[${text.length - most} characters cut]` : text);
const heading = (view) => `${oneLine(view.url, 200)} ${JSON.stringify(oneLine(view.title, 100))}`;

function shown(view, most) {
  const lines = view.text.split("\n").filter((line) => line.trim());
  return `${heading(view)} ${lines.length > 0 ? `shows:\n${clip(lines.join("\n"), most)}` : "shows no text."}`;
}

/** Whether `page` has these words whole, so that "Count: 1" is not found in "Count: 10" or "Count: 1.5". */
export function shows(page, words) {
  const wanted = oneLine(words);
  const before = /^\d/.test(wanted) ? String.raw`(?<![A-Za-z\d]|\d[.,]|(?:^| )-)` : /^[a-z]/i.test(wanted) ? String.raw`(?<![A-Za-z\d])` : "";
  const after = /\d$/.test(wanted) ? String.raw`(?![A-Za-z\d]|[.,]\d)` : /[a-z]$/i.test(wanted) ? String.raw`(?![A-Za-z\d])` : "";
  return new RegExp(before + wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + after).test(oneLine(page));
}

/** Tries again while the page may still be changing. */
async function patiently(attempt) {
  for (const until = Date.now() + APPEAR; ; await pause(50)) {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof Broken || Date.now() >= until) throw error;
    }
  }
}

async function viewOf({ page, within }) {
  const view = await answered(page.evaluate(look, { question: "view", within }));
  if (view.problem) throw new Error(view.problem);
  return view;
}

function aim(visitor, question, target) {
  return patiently(async () => {
    const handle = await answered(visitor.page.evaluateHandle(look, { question, target, within: visitor.within }));
    const spot = await handle.evaluate(({ element: _element, ...rest }) => rest);
    if (spot.problem) throw new Error(oneLine(spot.problem, 600));
    return { ...spot, what: oneLine(spot.what, 300), element: (await handle.getProperty("element")).asElement() };
  });
}

/** Does something, and says what difference it made. */
async function act(visitor, action, isBrief = false) {
  const before = await patiently(() => viewOf(visitor));
  const did = await action();
  await visitor.settle(isBrief);
  // The action may have taken away the element that steps were confined to.
  const after = await viewOf(visitor).catch((error) => {
    if (error instanceof Broken) throw error;
    return patiently(() => viewOf({ page: visitor.page }));
  });
  const change = JSON.stringify(after) === JSON.stringify(before) ? " The page's text and controls did not change." : "";
  return { ...did, text: `${did.text}${change}\n${shown(after, GLANCE)}` };
}

/** Goes to `url` once its server answers. */
export async function visit(page, url, options) {
  for (const until = Date.now() + START; ; await pause(100)) {
    try {
      return await page.goto(url, { waitUntil: "commit", timeout: LOAD, ...options });
    } catch (error) {
      const reason = error.message.match(/net::\w+/)?.[0] ?? oneLine(error.message.split("\n")[0], 200);
      const isEarly = /CONNECTION_REFUSED|interrupted by another navigation/.test(error.message);
      if (!isEarly) throw new Error(`${url} did not open: ${reason}.`, { cause: error });
      if (Date.now() >= until) {
        throw new Error(`Nothing answers at ${url}.\nStart the app first, with \`&\`, and check its port.`, { cause: error });
      }
    }
  }
}

async function expecting(visitor, words, isWanted) {
  return patiently(async () => {
    const view = await viewOf(visitor);
    const isFound = shows(view.text, words);
    const text = `The page ${isFound ? "shows" : "does not show"} ${JSON.stringify(words)}.`;
    if (isFound !== isWanted) throw new Error(`${text}\n${shown(view, GLANCE)}`);
    const subject = isWanted ? visitor.page.getByText(words).first() : undefined;
    return { text, subject, caption: `The page ${isWanted ? "shows" : "does not show"} “${words}”` };
  });
}

async function resize({ page }, size, name) {
  await page.setViewportSize(size);
  return { text: `The window is now the size of a ${name}, ${size.width} pixels wide.` };
}

// A step that changes what a person sees has a caption, for its picture.
const STEPS = {
  async open(visitor, url) {
    visitor.within = "";
    const response = await visit(visitor.page, url);
    visitor.lines = visitor.lines.filter(({ text }) => !text.startsWith(`[failed request] ${url} `) && !/^\[(?:log|info)/.test(text));
    await visitor.settle();
    const text = shown(await patiently(() => viewOf(visitor)), GLANCE);
    if (response?.status() >= 400) throw new Error(`The server answered HTTP ${response.status()}. ${text}`);
    const { pathname, protocol } = new URL(url);
    return { text, caption: pathname === "/" ? "Open the first page" : `Open ${protocol === "file:" ? pathname.split("/").pop() : pathname}` };
  },
  click: (visitor, target) =>
    act(visitor, async () => {
      const { element, what, name } = await aim(visitor, "control", target);
      await answered(element.click({ force: true, noWaitAfter: true }));
      return { text: `Clicked the ${what}.`, caption: `Click “${oneLine(name ?? target, 60)}”` };
    }),
  type(visitor, { target, text }, { isMidForm }) {
    const enter = async () => {
      const { element, what, name, type } = await aim(visitor, "field", target);
      if (type?.startsWith("select")) {
        await answered(element.selectOption(text, { timeout: APPEAR }));
      } else if (text.length > LONGEST_TYPED || /date|time|month|week|color|range/.test(type)) {
        await answered(element.fill(text));
      } else {
        await answered(element.fill("").then(() => visitor.page.keyboard.type(text)));
      }
      const typed = type === "password" ? "a password" : `“${oneLine(text, 60)}”`;
      return { text: `Typed into the ${what}.`, subject: element, caption: `Enter ${typed} in “${oneLine(name ?? target, 40)}”` };
    };
    // The next field is waited for in any case.
    return act(visitor, enter, isMidForm);
  },
  press: (visitor, key) =>
    act(visitor, async () => {
      await answered(visitor.page.keyboard.press(key));
      return { text: `Pressed ${key}.`, caption: `Press ${key}` };
    }),
  upload: (visitor, { target, file }) =>
    act(visitor, async () => {
      const { element, what, type } = await aim(visitor, "file", target);
      if (type === "file") {
        await element.setInputFiles(file);
      } else {
        const [chooser] = await Promise.all([visitor.page.waitForEvent("filechooser", { timeout: APPEAR }), element.click()]);
        await chooser.setFiles(file);
      }
      return { text: `Gave ${file} to the ${what}.`, caption: `Choose the file ${file.split("/").pop()}` };
    }),
  expect: (visitor, words) => expecting(visitor, words, true),
  expect_no: (visitor, words) => expecting(visitor, words, false),
  async read(visitor) {
    const view = await patiently(() => viewOf(visitor));
    return { text: `${shown(view, READ)}\n\nControls:\n${clip(view.controls.join("\n"), READ) || "none"}` };
  },
  console(visitor) {
    visitor.unreported();
    const dropped = visitor.dropped > 0 ? [`[${visitor.dropped} earlier lines cut]`] : [];
    return { text: clip([...dropped, ...visitor.lines.map((line) => line.text)].join("\n"), 2 * READ) || "The console is empty." };
  },
  async screenshot(visitor, { secrets }) {
    const { jpeg, masked } = await picture(visitor.page, secrets);
    return { jpeg, masked, text: `A screenshot of ${heading(await viewOf(visitor))}.${masked ? " Its secrets are masked." : ""}` };
  },
  async within(visitor, target) {
    const within = target === "page" ? "" : target;
    const view = await patiently(() => viewOf({ page: visitor.page, within }));
    visitor.within = within;
    return { text: `Steps now look only at this part. ${shown(view, GLANCE)}` };
  },
  phone: (visitor) => resize(visitor, PHONE, "phone"),
  desktop: (visitor) => resize(visitor, DESKTOP, "computer"),
  answer(visitor, answer) {
    visitor.answer = /^(?:ok|cancel)$/i.test(answer) ? answer.toLowerCase() : answer;
    return { text: `Dialogs are now answered with ${JSON.stringify(answer)}.` };
  },
  async clock(_, time, { browser }) {
    if (Number.isNaN(Date.parse(time))) throw new Error(`${JSON.stringify(time)} is no time. Write it as 2031-05-04T09:30.`);
    browser.time = new Date(time);
    for (const { context } of browser.visitors.values()) await context.clock.setFixedTime(browser.time);
    return { text: `Every page's clock now stands at ${time}. The server's does not.` };
  },
};

/** Takes a step as Rust's serde wrote it. What the page complained of meanwhile follows its text, or its error's. */
export async function perform(browser, step, isMidForm = false) {
  const [name, argument] = typeof step === "string" ? [step] : Object.entries(step)[0];
  if (name === "user") {
    await browser.switchTo(argument);
    return { text: `You are now ${argument}, in a browser of their own.` };
  }
  const visitor = await browser.visitor();
  const told = (text) => `${text}\n${clip(visitor.unreported(), 2 * GLANCE)}`.trimEnd().toWellFormed();
  try {
    const outcome = await STEPS[name](visitor, argument, { browser, isMidForm });
    return { ...outcome, text: told(outcome.text) };
  } catch (error) {
    error.message = told(error.message.split("\nCall log:")[0]);
    throw error;
  }
}
