// Records a demonstration for the Verifier, as lines of JSON: pictures, and what is wrong with each page.
// `recording.rs`, in the `verify` crate, sets the variables and reads the lines.
import { createHash } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { DESKTOP, PHONE, answered, load, oneLine } from "./browser.mjs";
import { picture } from "./masking.mjs";

const { AUTOBOTS_RECORD: file, AUTOBOTS_PICTURES: pictures, AUTOBOTS_MASK: mask, AUTOBOTS_AUDITED: audited = "" } = process.env;
const MOST_STEPS = 30;
/** A phone lays out a page with no viewport tag this wide, and then shrinks it. */
const SHRUNK_WIDTH = 980;

const note = (line) => file && appendFileSync(file, `${JSON.stringify(line)}\n`);

/** Runs in the page. */
function measure() {
  const kinds = [...document.querySelectorAll("*")].map((element) => `${element.localName} ${element.classList} ${element.type}`);
  return {
    width: document.documentElement.scrollWidth,
    hasViewport: document.querySelector("meta[name=viewport]") !== null,
    kinds: [...new Set(kinds)].toSorted().join("\n"),
  };
}

/** Runs in the page. */
function bringIntoView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) element.scrollIntoView({ block: "center", behavior: "instant" });
}

export class Recorder {
  steps = 0;
  captions = [];
  audited = new Set(audited.split(" "));

  constructor(browser) {
    browser.onFault = (fault) => note({ fault });
  }

  /** For a step that held, and took `millis`. Fields that are filled one after another share a picture. */
  async after(visitor, { caption, subject, isMidForm }, millis) {
    if (!caption || !file) return;
    note({ waited: millis });
    // Someone who only asks the server directly has no page.
    if (visitor.page.url() === "about:blank") return;
    this.captions.push(caption);
    if (isMidForm) return;
    const all = this.captions.splice(0).join(". ");
    this.last = { visitor, subject, caption: visitor.name ? `${visitor.name}: ${all}` : all };
    if (pictures === "all" && ++this.steps < MOST_STEPS) await this.take();
  }

  /** Pictures the end, or the page on which a step did not hold. */
  async finish(failedOn) {
    const hasPage = failedOn?.tabs.some((tab) => tab.url() !== "about:blank");
    if (hasPage && this.hasOpened()) this.last = { visitor: failedOn, caption: "The demonstration stopped here" };
    if (pictures && this.last) await this.take();
  }

  hasOpened() {
    return this.last !== undefined || this.steps > 0;
  }

  async take() {
    const { visitor, subject, caption } = this.last;
    this.last = undefined;
    try {
      const { page } = visitor;
      const size = page.viewportSize();
      const at = async (wanted) => {
        await page.setViewportSize(wanted);
        await answered(subject?.evaluate(bringIntoView, undefined, { timeout: 300 }).catch(() => {}));
        return (await picture(page, JSON.parse(mask || "[]"))).jpeg;
      };
      const desktop = await at(DESKTOP);
      const phone = await at(PHONE);
      await this.examine(page);
      await page.setViewportSize(size);
      note({ step: { caption, desktop, phone } });
    } catch (error) {
      note({ hint: `No picture could be taken after "${caption}": ${oneLine(error.message, 200)}` });
    }
  }

  /** Looks at a page that has a phone's width. */
  async examine(page) {
    const { width, hasViewport, kinds } = await answered(page.evaluate(measure));
    const { origin, pathname } = new URL(page.url());
    // Mailpit's pages show an email, which is not held to this.
    if (origin === process.env.MAILPIT_URL) return;
    if (width > (hasViewport ? PHONE.width + 1 : SHRUNK_WIDTH)) note({ fault: "sideways scrolling on a phone" });
    // A page with the same kinds of element is audited once, whichever of a task's demonstrations comes to it.
    const shape = createHash("sha256").update(`${pathname}\n${kinds}`).digest("hex").slice(0, 16);
    if (pictures !== "all" || this.audited.has(shape)) return;
    this.audited.add(shape);
    note({ audited: shape });
    const name = origin === "null" ? pathname.split("/").pop() : pathname;
    if (!hasViewport) note({ hint: `${name} has no viewport tag, so a phone shows it tiny.` });
    if (await answered(page.evaluate(() => !globalThis.axe?.run))) {
      await answered(page.evaluate(readFileSync(load.resolve("axe-core/axe.min.js"), "utf8")));
    }
    const audit = () => globalThis.axe.run({ resultTypes: ["violations"], iframes: false }).then((found) => found.violations);
    for (const { impact, help, nodes } of await answered(page.evaluate(audit))) {
      if (["serious", "critical"].includes(impact)) note({ hint: `On ${name}, axe says: ${help} (${oneLine(nodes[0].target, 80)}).` });
    }
  }
}
