import { fireEvent, render, screen } from "@testing-library/react";
import { expect, it } from "vitest";

import { App } from "./App";

function listing(...names: string[]) {
  render(<App />);
  for (const value of names) {
    fireEvent.change(screen.getByLabelText("Thing to pack"), { target: { value } });
    fireEvent.click(screen.getByText("Add"));
  }
}

it("starts with a heading and an empty list", () => {
  listing();
  expect(screen.getByRole("heading").textContent).toBe("Packing list");
  expect(screen.queryAllByRole("listitem")).toEqual([]);
});

it("lists each thing once, and no blank", () => {
  listing("Tent", " ", "Map", " Tent ");
  expect(screen.getAllByRole("listitem").map((row) => row.textContent)).toEqual(["Tent", "Map"]);
});

it("ticks only the thing that is clicked", () => {
  listing("Tent", "Map");
  fireEvent.click(screen.getByLabelText("Map"));
  const boxes = screen.getAllByRole<HTMLInputElement>("checkbox");
  expect(boxes.map((box) => box.checked)).toEqual([false, true]);
});
