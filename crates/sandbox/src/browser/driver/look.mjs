// Runs inside the page: says what it shows, or finds the element that a person means by `target`.
// With `within`, it sees only what is inside that element.
export function look({ question, target, within }) {
  const CONTROLS =
    "a[href], button, input, select, textarea, summary, [onclick], [contenteditable], " +
    "[role=button], [role=link], [role=checkbox], [role=tab], [role=menuitem], [role=option]";
  const FIELDS = "input, select, textarea, [contenteditable]";
  const squeeze = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  const roots = [document];
  for (const root of roots) {
    for (const { shadowRoot } of root.querySelectorAll("*")) if (shadowRoot) roots.push(shadowRoot);
  }
  let scope;
  const all = (selector) =>
    roots.flatMap((root) => [...root.querySelectorAll(selector)]).filter((element) => !scope || scope.contains(element));
  const visible = (element) => {
    const { width, height } = element.getBoundingClientRect();
    return width > 0 && height > 0 && element.checkVisibility({ visibilityProperty: true });
  };
  const disabled = (element) => element.closest(":disabled:not(fieldset), [aria-disabled=true]") !== null;
  const names = (element) =>
    [
      ...[...(element.labels ?? [])].map((label) => label.innerText),
      element.matches("input[type=submit], input[type=button], input[type=reset]") ? element.value : element.innerText,
      ...["aria-label", "placeholder", "title", "alt"].map((name) => element.getAttribute(name)),
    ]
      .map(squeeze)
      .filter(Boolean);
  const selector = (element) => {
    if (element.id) return `#${CSS.escape(element.id)}`;
    const { localName: tag, parentElement: parent } = element;
    if (!parent || tag === "body") return tag;
    const alike = [...parent.children].filter((other) => other.localName === tag);
    return `${selector(parent)} > ${tag}${alike.length > 1 ? `:nth-of-type(${alike.indexOf(element) + 1})` : ""}`;
  };
  const describe = (element) => {
    const name = names(element)[0];
    return `${element.localName}${name ? ` ${JSON.stringify(name.slice(0, 60))}` : ""} (${selector(element)})`;
  };
  const state = (element) => {
    let held = "";
    if (element.matches("input[type=checkbox], input[type=radio]")) held = element.checked ? " checked" : " not checked";
    else if (element.matches("input, select, textarea")) held = ` = ${JSON.stringify(element.value.slice(0, 100))}`;
    return `${describe(element)}${held}${disabled(element) ? " disabled" : ""}`;
  };

  // A control by its text comes first, because "Menu" and "Details" are selectors too.
  const find = (kind, sought = target) => {
    const wanted = squeeze(sought);
    const same = (name) => name.toLowerCase() === wanted.toLowerCase();
    const innermost = (list) => list.filter((outer) => !list.some((e) => e !== outer && outer.contains(e)));
    const ways = [
      () => all(kind).filter((element) => names(element).includes(wanted)),
      () => {
        try {
          return all(sought);
        } catch {
          return [];
        }
      },
      () => all(kind).filter((element) => names(element).some(same)),
      () => innermost(all("*").filter((element) => visible(element) && names(element).some(same))),
    ];
    let hidden;
    for (const way of ways) {
      const found = way();
      if (found.some(visible)) return found.filter(visible);
      hidden ??= found[0];
    }
    return hidden ? [hidden] : [];
  };

  // Where a person would click, or why they could not.
  const aim = (kind) => {
    const found = find(kind);
    const [element] = found;
    if (!element) return { problem: `Nothing on the page matches ${JSON.stringify(target)}.` };
    const what = describe(element);
    if (!visible(element)) return { problem: `The ${what} is hidden.` };
    if (disabled(element)) return { problem: `The ${what} is disabled.` };
    if (kind === FIELDS && (element.readOnly || !element.matches(FIELDS))) return { problem: `The ${what} takes no text.` };
    const middle = () => {
      const box = [...element.getClientRects()].find((box) => box.width && box.height) ?? element.getBoundingClientRect();
      const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
      const top = element.getRootNode().elementFromPoint(x, y);
      return { top, hit: [element, ...(element.labels ?? [])].some((own) => own.contains(top)) };
    };
    if (!middle().hit) element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    const { top, hit } = middle();
    if (!top) return { problem: `The ${what} is off the screen.` };
    if (!hit) return { problem: `The ${what} is covered by ${top.localName} (${selector(top)}).` };
    const among = found.length > 1 ? `, the first of ${found.length} that match` : "";
    return { element, what: what + among, name: names(element)[0], type: element.type };
  };

  if (within) {
    // Words stand for the row, card or section that holds them.
    const [found] = find(CONTROLS, within);
    if (!found) return { problem: `Nothing on the page matches ${JSON.stringify(within)}.` };
    const isByWords = names(found).some((name) => name.toLowerCase() === squeeze(within).toLowerCase());
    const holder = "li, tr, article, section, form, fieldset, dialog, [role=row], [role=listitem], [role=dialog]";
    scope = isByWords ? (found.closest(holder) ?? found.parentElement) : found;
  }
  if (question === "file") {
    const [element] = find("input[type=file]");
    return element?.matches("input[type=file]") ? { element, what: describe(element), type: "file" } : aim(CONTROLS);
  }
  if (question === "control") return aim(CONTROLS);
  if (question === "field") return aim(FIELDS);
  const whole = [document.body ?? document.documentElement, ...roots.slice(1).flatMap((root) => [...root.children])];
  const parts = scope ? [scope] : whole;
  const text = parts.filter((part) => part?.checkVisibility()).map((part) => part.innerText ?? part.textContent);
  return {
    url: location.href,
    title: document.title,
    text: text.join("\n").slice(0, 1 << 20),
    controls: all(CONTROLS).filter(visible).slice(0, 300).map(state),
  };
}
