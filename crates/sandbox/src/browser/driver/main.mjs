// The entry point. `driver.rs` starts it with a folder of its own, the browser's path and the job, as JSON.
import { createServer } from "node:net";
import { text as textOf } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { answered, Broken, Browser } from "./browser.mjs";
import { Recorder } from "./recording.mjs";
import { runScript } from "./script.mjs";
import { perform } from "./steps.mjs";

const DID_NOT_HOLD = 1;
const NO_BROWSER = 127;
const { folder, program, fix, steps, script } = JSON.parse(process.env.AUTOBOTS_BROWSER_JOB);

/** A page's words are quoted, so that none can pass for a step's result or a test runner's. */
function tell(result, step, seen) {
  console.log(`${result}: ${step}\n  > ${stripVTControlCharacters(seen).replaceAll("\n", "\n  > ")}`);
}

/** Takes all the steps in a browser of their own, and gives the exit code. */
async function check() {
  const browser = await Browser.start(program, folder).catch((error) => error);
  if (browser instanceof Error) {
    console.error(`autobots-browser: ${browser.message}\n${fix}`);
    return NO_BROWSER;
  }
  const recorder = new Recorder(browser);
  let doing = "the script";
  let failure;
  try {
    if (script) await runScript(browser, recorder, script);
    for (const [at, [shown, step]] of (steps ?? []).entries()) {
      doing = shown;
      const began = Date.now();
      const isMidForm = Boolean(step.type && steps[at + 1]?.[1].type);
      const outcome = await perform(browser, step, isMidForm);
      tell("held", shown, outcome.text);
      await recorder.after(browser.current, { ...outcome, isMidForm }, step.open ? 0 : Date.now() - began);
    }
  } catch (error) {
    failure = error;
    tell("DID NOT HOLD", doing, `${error.message ?? error}\n${browser.current?.unreported() ?? ""}`.trimEnd());
  }
  if (!(failure instanceof Broken)) await recorder.finish(failure && browser.current);
  await browser.chromium.close();
  return failure ? DID_NOT_HOLD : 0;
}

/** Answers one step for each caller, on the socket that is standard input, and keeps the page open in between. */
function keep() {
  let browser;
  const answer = async (step) => {
    const needsPage = !(step.open || step.user || step.clock || step.answer || ["phone", "desktop"].includes(step));
    if (!browser && needsPage) return { held: false, ran: false, text: "No page is open.\nUse `open` first." };
    try {
      browser ??= await Browser.start(program, folder);
      // The caller may have edited the page since it was last open.
      if (step.open && browser.current) await answered(browser.current.emptyCache());
      const { text, jpeg, masked } = await perform(browser, step);
      return { held: true, ran: !["user", "clock", "answer"].some((name) => step[name]), text, jpeg, masked };
    } catch (error) {
      if (!browser) return { held: false, ran: false, text: `${error.message}\n${fix}` };
      if (!(error instanceof Broken) && browser.chromium.isConnected()) return { held: false, ran: true, text: error.message };
      await browser.chromium.close();
      browser = undefined;
      return { held: false, ran: true, text: `${error.message}\nThe browser was closed. \`open\` starts a new one.` };
    }
  };
  let turn = Promise.resolve();
  const server = createServer({ allowHalfOpen: true }, (caller) => {
    // A caller that has gone needs no answer.
    caller.on("error", () => {});
    const asked = textOf(caller.iterator({ destroyOnReturn: false }));
    turn = turn.then(async () => caller.end(JSON.stringify(await answer(JSON.parse(await asked))))).catch(() => caller.destroy());
  });
  server.listen({ fd: 0 });
}

if (steps || script) process.exitCode = await check();
else keep();
