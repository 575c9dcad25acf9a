import { useState } from "react";

import { add, toggle, type Thing } from "./list";

export function App() {
  const [things, setThings] = useState<Thing[]>([]);
  return (
    <main>
      <h1>Packing list</h1>
      <form action={(form) => setThings(add(things, String(form.get("name"))))}>
        <input name="name" aria-label="Thing to pack" /> <button>Add</button>
      </form>
      <ul>
        {things.map(({ name, packed }) => (
          <li key={name}>
            <label>
              <input
                type="checkbox"
                checked={packed}
                onChange={() => setThings(toggle(things, name))}
              />
              {name}
            </label>
          </li>
        ))}
      </ul>
    </main>
  );
}
