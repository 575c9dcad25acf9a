// Starts the browser through Playwright, and keeps one visitor for each user: their own cookies, tabs and console.
import { createRequire } from "node:module";
import { join } from "node:path";

/** Loads Playwright or axe from the folder that set-up fetched. */
export const load = createRequire(join(process.env.AUTOBOTS_PLAYWRIGHT, "package.json"));
export const DESKTOP = { width: 1024, height: 768 };
export const PHONE = { width: 390, height: 720 };
const ANSWER_SECONDS = 20;
const KEPT_LINES = 100;
const ASSETS = new Set(["script", "stylesheet", "image", "font", "media"]);
/** Chrome heeds only the last such list, so this one repeats Playwright's. A test holds it to that. */
const DISABLED_FEATURES = [
  // Each window would load these as pages of their own, which takes longer than most demonstrations' steps.
  "WebUIOmniboxPopup,WebUIOmniboxAimPopup",
  "AimEnabled,AutoDeElevate,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync",
  "BlockOriginHeaderModificationOnRedirect,DestroyProfileOnBrowserClose,DialMediaRouteProvider,GlobalMediaControls",
  "HttpsUpgrades,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding",
  "ThirdPartyStoragePartitioning,Translate,msEdgeUpdateLaunchServicesPreferredVersion,msForceBrowserSignIn",
];
const FLAGS = [
  `--disable-features=${DISABLED_FEATURES.join(",")}`,
  "--disable-gpu",
  "--disable-quic",
  // Every frame is then in the tab's own process, where its secrets can be found and masked.
  "--disable-site-isolation-trials",
  // Some sandboxes leave the network open. The browser still calls nobody.
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE *.localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1",
];

/** After this error the browser is of no more use. */
export class Broken extends Error {}

export const pause = (millis) => new Promise((resolve) => setTimeout(resolve, millis));
export const oneLine = (text, most) => String(text).toWellFormed().replace(/\s+/g, " ").trim().slice(0, most);
export const isLocal = (url) => /^file:|^https?:\/\/(?:(?:[\w.-]+\.)?localhost|127\.0\.0\.1|\[::1\])(?:[:/]|$)/.test(url);

/** Playwright waits for ever on a page whose script never ends. */
export async function answered(work) {
  let timer;
  const stuck = new Promise((_, reject) => {
    const message = `The page did not answer within ${ANSWER_SECONDS} s. Its script or its server may be stuck.`;
    timer = setTimeout(() => reject(new Broken(message)), ANSWER_SECONDS * 1000);
  });
  try {
    return await Promise.race([work, stuck]);
  } finally {
    clearTimeout(timer);
  }
}

class Visitor {
  tabs = [];
  requests = new Set();
  lines = [];
  dropped = 0;
  /** What the next dialogs get: "ok", "cancel", or a prompt's text. */
  answer = "ok";
  /** The element that steps are confined to. */
  within = "";

  constructor(name, context, onFault) {
    Object.assign(this, { name, context, onFault });
    context.on("page", (page) => this.watch(page));
    context.on("request", (request) => request.resourceType() === "eventsource" || this.requests.add(request));
    context.on("requestfinished", (request) => this.requests.delete(request));
    context.on("requestfailed", (request) => this.failed(request, request.failure().errorText));
    context.on("response", (response) => response.status() < 400 || this.failed(response.request(), `HTTP ${response.status()}`));
  }

  /** The newest tab, which a person would be looking at. */
  get page() {
    const page = this.tabs.findLast((tab) => !tab.isClosed());
    if (!page) throw new Broken("The page closed its own tab.");
    return page;
  }

  watch(page) {
    if (this.tabs.push(page) > 1) this.say("new tab", page.url(), true);
    page.on("console", (message) => {
      const isEcho = message.text().startsWith("Failed to load resource");
      if (!isEcho) this.say(message.type(), message.text(), ["error", "assert"].includes(message.type()));
    });
    page.on("pageerror", (error) => {
      this.say("uncaught", error.stack || error, true);
      this.onFault(`an uncaught error: ${oneLine(error.message, 200)}`);
    });
    page.on("dialog", (dialog) => {
      // A script may answer for itself.
      if (page.listenerCount("dialog") > 1) return;
      const isRefused = this.answer === "cancel";
      this.say(`${dialog.type()} dialog, answered ${isRefused ? "Cancel" : "OK"}`, dialog.message(), true);
      const text = this.answer === "ok" ? dialog.defaultValue() : this.answer;
      (isRefused ? dialog.dismiss() : dialog.accept(text)).catch(() => {});
    });
  }

  failed(request, reason) {
    this.requests.delete(request);
    const url = oneLine(request.url(), 200);
    // The browser asks for the icon by itself.
    if (reason === "net::ERR_ABORTED" || url.endsWith("/favicon.ico")) return;
    this.say("failed request", `${url} (${reason})`, true);
    if (ASSETS.has(request.resourceType()) && isLocal(url)) this.onFault(`a missing file: ${new URL(url).pathname}`);
  }

  say(kind, words, isUrgent) {
    if (this.lines.length === KEPT_LINES) {
      // Chatter must not push an error out.
      this.lines.splice(Math.max(this.lines.findIndex(({ text }) => text.startsWith("[log]")), 0), 1);
      this.dropped += 1;
    }
    this.lines.push({ text: `[${kind}] ${oneLine(words, 400)}`, isUrgent });
  }

  /** The errors and dialogs since this was last asked. */
  unreported() {
    const urgent = this.lines.filter((line) => line.isUrgent);
    for (const line of urgent) line.isUrgent = false;
    return urgent.map((line) => line.text).join("\n");
  }

  async emptyCache() {
    const session = await this.context.newCDPSession(this.page);
    await session.send("Network.clearBrowserCache");
    await session.detach();
  }

  /**
   * Waits for what an action set off. A page that is never done is used as it is.
   * A brief wait is only for what has begun already.
   */
  async settle(isBrief = false) {
    if (isBrief && this.requests.size === 0) return;
    await pause(60);
    await this.page.waitForLoadState("load", { timeout: 15_000 }).catch(() => {});
    for (const until = Date.now() + 2000; this.requests.size > 0 && Date.now() < until; ) await pause(20);
    await pause(40);
  }
}

export class Browser {
  visitors = new Map();
  /** The time at which every page's clock stands still. */
  time;
  onFault = () => {};

  static async start(executablePath, folder) {
    const launch = (chromiumSandbox) =>
      load("playwright-core").chromium.launch({
        executablePath,
        chromiumSandbox,
        args: FLAGS,
        timeout: 60_000,
        // The browser makes a socket in TMPDIR, whose whole path must fit in about 100 bytes.
        env: { ...process.env, HOME: folder, TMPDIR: "." },
      });
    const here = process.cwd();
    const browser = new Browser();
    process.chdir(folder);
    try {
      // The browser's own sandbox cannot start as root, or inside some others. Ours still holds.
      // On a Mac it would seem to start, and then every page would crash.
      const mayNest = process.getuid() !== 0 && process.platform !== "darwin";
      browser.chromium = await (mayNest ? launch(true).catch(() => launch(false)) : launch(false));
    } catch (error) {
      throw new Broken(`${executablePath} did not start. ${oneLine(error.message, 1500)}`, { cause: error });
    } finally {
      process.chdir(here);
    }
    return browser;
  }

  async switchTo(name) {
    if (!this.visitors.has(name)) {
      const options = { viewport: DESKTOP, acceptDownloads: false, ignoreHTTPSErrors: true, locale: "en-US" };
      const context = await this.chromium.newContext(options);
      if (this.time) await context.clock.setFixedTime(this.time);
      this.visitors.set(name, new Visitor(name, context, (fault) => this.onFault(fault)));
      await context.newPage();
    }
    return (this.current = this.visitors.get(name));
  }

  async visitor() {
    return this.current ?? this.switchTo("");
  }
}
