// Takes a page's picture, with the secrets that it shows masked for as long as that takes.
// The browser's own snapshot is searched, because it reaches every frame and shadow tree.
import { answered } from "./browser.mjs";

/** A page that keeps drawing its secret anew is given this many tries. */
const TRIES = 4;
const TEXT_NODE = 3;
const SHOWN_ATTRIBUTES = new Set(["placeholder", "alt", "label"]);
const LARGEST_JPEG = 100_000;

/** Runs in the page. Gives a property another text, or else hides the element, and returns what undoes that. */
function apply(property, text) {
  if (property) {
    const was = this[property];
    this[property] = text;
    const now = this[property];
    return () => this[property] === now && (this[property] = was);
  }
  const was = this.style.cssText;
  this.style.setProperty("transition", "none", "important");
  this.style.setProperty("opacity", "0", "important");
  return () => (this.style.cssText = was);
}

/** The texts with dots for each secret, which may run from one text into the next, spaced out or in another case. */
function masked(texts, secrets) {
  const unseen = /[\s\u00ad\u200b]/g;
  const squeezed = (text) => text.replace(unseen, "").replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  const whole = squeezed(texts.join(""));
  const isSecret = new Uint8Array(whole.length);
  for (const secret of secrets.map(squeezed).filter(Boolean)) {
    for (let at = whole.indexOf(secret); at >= 0; at = whole.indexOf(secret, at + 1)) isSecret.fill(1, at, at + secret.length);
  }
  let at = 0;
  return texts.map((text) => text.replace(/[^\s\u00ad\u200b]/g, (letter) => (isSecret[at++] ? "•" : letter)));
}

/** The nodes that show a secret, by the browser's id, each with the arguments of `apply`. */
async function search(session, secrets) {
  const { strings, documents } = await session.send("DOMSnapshot.captureSnapshot", { computedStyles: [] });
  const string = (index) => strings[index] ?? "";
  const holds = (text) => masked([text], secrets)[0] !== text;
  // A script that has a secret may have drawn it.
  const isInTheSource = strings.some(holds);
  const found = new Map();
  for (const { nodes, layout } of documents) {
    const { backendNodeId: ids, parentIndex: parents } = nodes;
    const is = (at, tag) => string(nodes.nodeName[at]).toLowerCase() === tag;
    const isText = (at) => nodes.nodeType[at] === TEXT_NODE;
    const hasBox = new Set(layout.nodeIndex);
    const texts = [...ids.keys()].filter((at) => isText(at) && (hasBox.has(at) || is(parents[at], "option")));
    const values = texts.map((at) => string(nodes.nodeValue[at]));
    masked(values, secrets).forEach((now, place) => now === values[place] || found.set(ids[texts[place]], ["data", now]));
    for (const { index, value } of [nodes.inputValue, nodes.textValue]) {
      index.forEach((at, place) => holds(string(value[place])) && found.set(ids[at], ["value", ...masked([string(value[place])], secrets)]));
    }
    layout.nodeIndex.forEach((at, place) => !isText(at) && holds(string(layout.text[place])) && found.set(ids[parents[at]], []));
    for (const [at, attributes] of nodes.attributes.entries()) {
      const isShown = (name) => SHOWN_ATTRIBUTES.has(name) || (name === "src" && is(at, "img"));
      const showsIt = attributes.some((name, place) => place % 2 === 0 && isShown(string(name)) && holds(string(attributes[place + 1])));
      if (showsIt || (isInTheSource && is(at, "canvas"))) found.set(ids[is(at, "option") ? parents[at] : at], []);
    }
  }
  return found;
}

async function shoot(page) {
  for (const quality of [65, 35, 15, 5]) {
    const jpeg = await answered(page.screenshot({ type: "jpeg", quality, animations: "disabled" }));
    if (jpeg.length <= LARGEST_JPEG) return jpeg.toString("base64");
  }
  throw new Error("No screenshot of this page fits in 100 KB.");
}

export async function picture(page, secrets) {
  if (secrets.length === 0) return { jpeg: await shoot(page), masked: false };
  const session = await page.context().newCDPSession(page);
  const call = (objectId, code, values) =>
    session.send("Runtime.callFunctionOn", { objectId, functionDeclaration: code, arguments: values.map((value) => ({ value })) });
  const undoing = [];
  const hidden = new Set();
  try {
    let shown = await answered(search(session, secrets));
    for (let tries = 0; tries < TRIES; tries += 1) {
      for (const [backendNodeId, mask] of shown) {
        const resolved = session.send("DOM.resolveNode", { backendNodeId });
        // The node may have gone meanwhile.
        const { result } = await resolved.then(({ object }) => call(object.objectId, apply.toString(), mask)).catch(() => ({}));
        if (result?.type !== "function") continue;
        undoing.unshift(result.objectId);
        if (mask.length === 0) hidden.add(backendNodeId);
      }
      const jpeg = await shoot(page);
      // The page's scripts ran on, so the picture counts only if there is still nothing to mask.
      shown = new Map([...(await answered(search(session, secrets)))].filter(([node]) => !hidden.has(node)));
      if (shown.size === 0) return { jpeg, masked: undoing.length > 0 };
    }
    throw new Error("No screenshot was taken: the page shows a secret that could not be masked.");
  } finally {
    for (const undo of undoing) await call(undo, "function () { this(); }", []).catch(() => {});
    await session.detach().catch(() => {});
  }
}
