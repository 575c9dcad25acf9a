import assert from "node:assert/strict";
import { test } from "node:test";

import { connect } from "../public/counter.js";

// What the count says after these clicks, on a stand-in page that has any element it is asked for.
function countAfter(...clicks) {
  const elements = {};
  const getElementById = (id) => (elements[id] ??= new EventTarget());
  connect({ getElementById });
  for (const id of clicks) getElementById(id).dispatchEvent(new Event("click"));
  return elements.count.textContent;
}

test("it starts at zero", () => {
  assert.equal(countAfter(), "Count: 0");
});

test("each click adds one", () => {
  assert.equal(countAfter("add", "add"), "Count: 2");
});
