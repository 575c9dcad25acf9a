// Opens a page in Chromium, and prints what a reader would meet, as JSON. Usage: look.mjs BROWSER PAGE [FOLDER]
// It looks twice: light at a desk, and dark on a phone with the page's policy off, so that escaping must hold alone.
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [program, page, pictures] = process.argv.slice(2);
const flags = ["--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe", `--user-data-dir=${process.env.HOME}/profile`];
const browser = spawn(program, flags, { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
const waiting = new Map();
let [count, unread, requests] = [0, "", []];
browser.stdio[4].setEncoding("utf8").on("data", (data) => {
  const messages = (unread + data).split("\0");
  unread = messages.pop();
  for (const message of messages.map((text) => JSON.parse(text))) {
    if (message.error) throw new Error(message.error.message);
    if (message.method === "Network.responseReceived") requests.push(message.params.response.url);
    if (message.method === "Network.loadingFailed" && message.params.blockedReason !== "csp") requests.push(message.params.errorText);
    waiting.get(message.id ?? message.method)?.(message.result);
  }
});
const next = (key) => new Promise((resolve) => waiting.set(key, resolve));

function inPage() {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  const ours = document.body.cloneNode(true);
  ours.querySelectorAll(".theirs").forEach((theirs) => theirs.remove());
  const width = document.documentElement.clientWidth;
  return {
    ran: window.ran ?? false,
    width: Math.ceil(Math.max(document.documentElement.scrollWidth, width,
      ...[...document.querySelectorAll("body *")].map((each) => each.getBoundingClientRect().right))),
    brightness: Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]),
    images: [...document.images].map((image) => image.naturalWidth > 0),
    links: [...document.links].map((link) => link.getAttribute("href")),
    text: document.body.innerText,
    ours: ours.textContent,
  };
}

const looks = {};
for (const [name, width, scheme] of [["desk", 900, "light"], ["phone", 320, "dark"]]) {
  const call = (method, params, sessionId) => {
    browser.stdio[3].write(JSON.stringify({ id: ++count, method, params, sessionId }) + "\0");
    return next(count);
  };
  const { targetId } = await call("Target.createTarget", { url: "about:blank" });
  const { sessionId } = await call("Target.attachToTarget", { targetId, flatten: true });
  const tab = (method, params = {}) => call(method, params, sessionId);
  await tab("Page.enable");
  await tab("Network.enable");
  await tab("Page.setBypassCSP", { enabled: name === "phone" });
  await tab("Emulation.setDeviceMetricsOverride", { width, height: 700, deviceScaleFactor: 1, mobile: name === "phone" });
  await tab("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value: scheme }] });
  requests = [];
  const [url, loaded] = [pathToFileURL(page).href, next("Page.loadEventFired")];
  await tab("Page.navigate", { url });
  await loaded;
  if (pictures) {
    const { data } = await tab("Page.captureScreenshot", { captureBeyondViewport: true });
    writeFileSync(`${pictures}/${name}.png`, data, "base64");
  }
  const { result } = await tab("Runtime.evaluate", { expression: `(${inPage})()`, returnByValue: true });
  looks[name] = { ...result.value, requests: requests.filter((each) => each !== url && !each.startsWith("data:")) };
}
console.log(JSON.stringify(looks));
browser.kill();
