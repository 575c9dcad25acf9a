// Runs a Playwright script. It gets pages that act only as a user can, and that are pictured after each action.
import { PHONE, isLocal, load, oneLine } from "./browser.mjs";
import { APPEAR, visit } from "./steps.mjs";

const FORBIDDEN =
  /^(?:\$\$?eval|evaluate\w*|waitForFunction|add(?:Script|Style)Tag|addInitScript|setContent|route\w*|expose\w+|dispatchEvent|addCookies|setStorageState|setExtraHTTPHeaders|newCDPSession|browser)$/;
const CAPTIONS = {
  click: (name) => `Click ${name}`,
  dblclick: (name) => `Double-click ${name}`,
  hover: (name) => `Point at ${name}`,
  check: (name) => `Tick ${name}`,
  uncheck: (name) => `Untick ${name}`,
  dragTo: (name) => `Drag ${name}`,
  setInputFiles: (name) => `Choose a file for ${name}`,
  selectOption: (name) => `Choose in ${name}`,
  fill: (name, text) => `Enter ${/password/i.test(name) ? "a password" : `“${oneLine(text, 60)}”`} in ${name}`,
  pressSequentially: (name) => `Type in ${name}`,
  press: (_, key) => `Press ${key}`,
  goto: (url) => `Open ${new URL(url.slice(1, -1)).pathname.replace(/^\/$/, "the first page")}`,
  reload: () => "Load the page again",
  goBack: () => "Go back",
};
const KINDS = /^_?(?:Page|Frame|FrameLocator|Locator|ElementHandle|JSHandle|BrowserContext|Keyboard|APIRequestContext)\d*$/;

/** The last words in a locator, such as "Book" in `getByRole('button', { name: 'Book' })`, or else its role. */
function wordsOf(locator) {
  const role = String(locator).match(/getByRole\('(\w+)'\)(?:\.\w+\(\d*\))?$/);
  const words = [...String(locator).matchAll(/'([^']*)'|\/([^/]+)\//g)].at(-1)?.slice(1).join("");
  return role || !words ? `the ${role?.[1] ?? "page"}` : `“${oneLine(words, 60)}”`;
}

export async function runScript(browser, recorder, source) {
  const originals = new WeakMap();
  const original = (value) => originals.get(value)?.target ?? value;
  // Only a field that was filled, or something that was seen, is a `subject`. Neither sets much off.
  const pictured = async (visitor, caption, subject, work) => {
    const began = Date.now();
    browser.current = visitor;
    const result = await work();
    const millis = Date.now() - began;
    await visitor.settle(subject !== undefined);
    console.log(`held: ${visitor.name && `${visitor.name}: `}${caption}`);
    await recorder.after(visitor, { caption, subject }, millis);
    return result;
  };

  const call = (visitor, target, name, values) => {
    if (FORBIDDEN.test(name)) {
      throw new Error(`\`${name}\` is not allowed. A script acts as a user does: it cannot set the page's state or fake a reply.`);
    }
    if (name === "goto" && !isLocal(values[0])) throw new Error(`${values[0]} is not a whole address on localhost, or a file's.`);
    const work = () => (name === "goto" ? visit(target, values[0], { waitUntil: "load", ...values[1] }) : target[name](...values));
    if ("fetch" in target && /^(?:get|post|put|patch|delete|fetch)$/.test(name)) {
      const path = oneLine(String(values[0]).replace(/^\w+:\/\/[^/]*/, ""), 60);
      return pictured(visitor, `Ask the server directly, past the page: ${name.toUpperCase()} ${path}`, undefined, work);
    }
    if (!Object.hasOwn(CAPTIONS, name)) return guarded(visitor, work());
    // A page takes its selector first, and a locator has one already.
    const [what, text] = "goto" in target ? [`“${values[0]}”`, values[1]] : [wordsOf(target), values[0]];
    return pictured(visitor, CAPTIONS[name](what, text), name === "fill" && "waitFor" in target ? target : undefined, work);
  };

  const guarded = (visitor, value) => {
    if (value instanceof Promise) return value.then((result) => guarded(visitor, result));
    if (Array.isArray(value)) return value.map((item) => guarded(visitor, item));
    if (!KINDS.test(value?.constructor?.name ?? "")) return value;
    const proxy = new Proxy(value, {
      get: (target, name) =>
        typeof target[name] === "function" && typeof name === "string" && name !== "constructor"
          ? (...values) => call(visitor, target, name, values.map((each) => (each?.has ? { ...each, has: original(each.has) } : original(each))))
          : guarded(visitor, target[name]),
    });
    originals.set(proxy, { target: value, visitor });
    return proxy;
  };

  const patient = load("playwright/test").expect.configure({ timeout: APPEAR });
  const checked = (matchers, { target, visitor }, isNegated) =>
    new Proxy(matchers, {
      get(_, name) {
        if (name === "not") return checked(matchers.not, { target, visitor }, !isNegated);
        return (...values) => {
          const isShown = isNegated === (name === "toBeHidden" || (name === "toHaveCount" && values[0] === 0));
          const words = /Text|Value/.test(name) ? `“${oneLine(values[0], 80)}”` : wordsOf(target);
          const isSeen = /Text|Value|Visible|Hidden|Count/.test(name);
          const caption = isSeen ? `The page ${isShown ? "shows" : "does not show"} ${words}` : "The page is as expected";
          return pictured(visitor, caption, isShown && "waitFor" in target ? target.first() : undefined, () => matchers[name](...values));
        };
      },
    });
  const expect = (value, ...rest) => {
    const matchers = patient(original(value), ...rest);
    return originals.has(value) ? checked(matchers, originals.get(value), false) : matchers;
  };

  const user = async (name, { phone } = {}) => {
    const visitor = await browser.switchTo(name);
    visitor.context.setDefaultTimeout(APPEAR);
    visitor.context.setDefaultNavigationTimeout(15_000);
    if (phone) await visitor.page.setViewportSize(PHONE);
    return guarded(visitor, visitor.page);
  };
  let script;
  try {
    script = new runScript.constructor("page", "expect", "user", "require", source);
  } catch (error) {
    const help = "A script is the body of an async function. It has `page`, `expect` and `user(name)`, and no `import` or `test`.";
    throw new Error(`${error.message}.\n${help}`, { cause: error });
  }
  await script(await user(""), expect, user, (name) => load(`node:${name.replace(/^node:/, "")}`));
}
