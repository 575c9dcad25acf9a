// Runs inside a mutant: gives a wrong value of the same type, and leaves the real one untouched.
// oxlint-disable-next-line no-unused-expressions -- the mutant calls it in place
(function falsify(how, value) {
  // The code around this one may use any of these names for something else.
  const { Array, BigInt, Date, Map, Math, Number, Object, Set, String, Symbol, process } = globalThis;
  const sign = how > 0 ? 1 : -1, far = how * sign > 1;
  const tag = (v) => Object.prototype.toString.call(v).slice(8, -1);

  function mark() {
    const path = MARKER, done = Symbol.for(path);
    const ways = [
      () => process.getBuiltinModule('fs').writeFileSync(path, ''),
      () => require('fs').writeFileSync(path, ''),
      // An ES module before Node 20.16 has no other way to a file without waiting.
      () => process.binding('fs').open(path, process.binding('constants').fs.O_CREAT, 0o644, undefined, {}),
    ];
    for (const way of ways) {
      try {
        if (!process[done]) way();
        process[done] = true;
      } catch {}
    }
  }

  function text(v) {
    if (far) return how > 0 ? 'wrong 1000003' : '';
    if (how < 0) return v.replace(/\b\d{1,15}\b/g, (n) => String(Math.abs(n - 1)).padStart(n.length, '0'));
    const next = (c) => (c > 'z' ? 'x' : { z: 'a', Z: 'A', 9: '0' }[c] || String.fromCharCode(c.charCodeAt(0) + 1));
    return v.replace(/[\p{L}\d]/gu, next);
  }

  // An element with other words in it, however deep they lie, and the same classes and styles.
  function shown(v) {
    if (Array.isArray(v)) return ((items) => (items.some((item, at) => item !== v[at]) ? items : v))(v.map(shown));
    if (!v || !v.$$typeof || !v.props) return typeof v === 'object' ? v : wrong(v, 0);
    const children = shown(v.props.children);
    return children === v.props.children ? v : { ...v, props: { ...v.props, children } };
  }

  // Returns `v` itself when there is nothing to change.
  function wrong(v, depth) {
    const rebuilt = (old, make) => {
      const items = old.map((item) => wrong(item, depth + 1));
      return items.every((item, at) => Object.is(item, old[at])) ? v : make(items);
    };
    const sequence = (old, make) =>
      how > 0 ? rebuilt(old, make) : old.length ? make(far ? [] : old.slice(0, -1)) : v;
    if (typeof v === 'boolean') return how > 0;
    if (typeof v === 'string') return text(v);
    if (typeof v === 'bigint') return far ? BigInt(sign * 1000003) : v + BigInt(sign) * ((v < 0 ? -v : v) / BigInt(10) || BigInt(1));
    if (typeof v === 'number') {
      const tenth = Math.abs(v) / 10;
      if (!Number.isFinite(v)) return v;
      return far ? sign * 1000003 : v + sign * (Number.isInteger(v) ? Math.max(1, Math.floor(tenth)) : tenth + 0.02);
    }
    if (v === null || typeof v !== 'object' || depth > 5) return v;
    if (v.$$typeof && v.props) return how > 0 ? shown(v) : v;
    if (Array.isArray(v)) return sequence(v, (items) => items);
    if (tag(v) === 'Set') return sequence([...v], (items) => new Set(items));
    if (tag(v) === 'Uint8Array') return sequence([...v], (items) => v.constructor.from(items));
    if (tag(v) === 'Date') return new Date(v.getTime() + sign * 864e5 * (far ? 4000 : 1));
    if (tag(v) === 'Map') return rebuilt([...v.values()], (items) => new Map([...v.keys()].map((key, at) => [key, items[at]])));
    // A copy of an object with methods would be told apart by identity, or lose private fields.
    const parent = Object.getPrototypeOf(v), fields = Object.getOwnPropertyDescriptors(v);
    const hasCode = (field) => field.get || typeof field.value === 'function';
    const isPlain = !parent || !Object.getPrototypeOf(parent);
    const inherits = !isPlain && (Object.getOwnPropertyNames(parent).length > 1 || tag(v) !== 'Object');
    if (inherits || Object.values(fields).some(hasCode)) return v;
    const keys = Object.keys(v);
    return rebuilt(keys.map((key) => v[key]), (items) => {
      keys.forEach((key, at) => (fields[key].value = items[at]));
      return Object.create(parent, fields);
    });
  }

  try {
    if (tag(value) === 'Promise') return value.then((settled) => falsify(how, settled));
    if (how === 3) {
      if (!Array.isArray(value) || value.every((item, at) => item === value[value.length - 1 - at])) return value;
      mark();
      return [...value].reverse();
    }
    if (tag(value) === 'Generator') return (function* () { for (const item of value) yield falsify(how, item); })();
    const result = wrong(value, 0);
    // An empty result stands for `return []`, which some test must be able to tell from the real thing.
    if (!Object.is(result, value) || typeof value === 'boolean' || (how < 0 && Array.isArray(value))) mark();
    return result;
  } catch {
    return value;
  }
})
