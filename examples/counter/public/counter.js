// Makes the page's buttons work.
export function connect(page) {
  let count = 0;
  const show = (next) => {
    count = next;
    page.getElementById("count").textContent = `Count: ${count}`;
  };
  page.getElementById("add").addEventListener("click", () => show(count + 1));
  show(count);
}
