export type Thing = { name: string; packed: boolean };

/** A blank name, or one that is already listed, adds nothing. */
export function add(things: Thing[], typed: string): Thing[] {
  const name = typed.trim();
  if (name === "" || things.some((thing) => thing.name === name)) {
    return things;
  }
  return [...things, { name, packed: false }];
}

export function toggle(things: Thing[], name: string): Thing[] {
  return things.map((thing) => (thing.name === name ? { name, packed: !thing.packed } : thing));
}
