// Keeps the page up to date, and sends its forms. Everything that it shows is drawn by the server.

const main = document.querySelector('main');
const dialog = document.querySelector('#comment');
let version = '';

const fit = new ResizeObserver((screens) => {
  for (const { target } of screens) {
    const frame = target.firstElementChild;
    frame.style.scale = target.clientWidth / frame.offsetWidth;
  }
});

// Shows a demonstration one step at a time.
function player(list) {
  const steps = [...list.children];
  const bar = document.createElement('div');
  const place = document.createElement('span');
  let at = 0;
  let timer;
  const show = (next) => {
    at = Math.max(0, Math.min(next, steps.length - 1));
    steps.forEach((step, number) => step.classList.toggle('shown', number === at));
    place.textContent = `Step ${at + 1} of ${steps.length}`;
    if (at === steps.length - 1) clearInterval(timer);
  };
  const play = () => {
    show(0);
    timer = setInterval(() => show(at + 1), 1800);
  };
  for (const [textContent, act] of [['Back', () => show(at - 1)], ['Next', () => show(at + 1)], ['Play', play]]) {
    const button = Object.assign(document.createElement('button'), { type: 'button', textContent });
    button.addEventListener('click', () => {
      clearInterval(timer);
      act();
    });
    bar.append(button);
  }
  bar.className = 'buttons';
  bar.append(place);
  list.before(bar);
  show(0);
}

function equip(part) {
  part.querySelectorAll('.screen').forEach((screen) => fit.observe(screen));
  part.querySelectorAll('.steps').forEach(player);
}

// Puts `next` in place of `old`, with what was typed, chosen, unfolded and focused there.
function replace(old, next) {
  const twin = (element) => {
    const all = (part) => [...part.querySelectorAll(element.tagName)];
    return element.name ? all(next).find((it) => it.name === element.name && (it.tagName !== 'BUTTON' || it.value === element.value)) : all(next)[all(old).indexOf(element)];
  };
  const focused = old.contains(document.activeElement) && twin(document.activeElement);
  for (const field of old.querySelectorAll('textarea, input:not([type=hidden]), details')) {
    const other = twin(field);
    if (!other) continue;
    if (field.tagName === 'DETAILS') other.open = field.open;
    else if (field.type === 'file') other.files = field.files;
    else if (field.type === 'checkbox') other.checked = field.checked;
    else if (field.value !== field.defaultValue) other.value = field.value;
  }
  old.replaceWith(next);
  if (focused) focused.focus({ preventScroll: true });
}

function update(fresh) {
  const parts = [...fresh.children];
  const known = new Map([...main.children].map((part) => [part.id, part]));
  for (const [id, part] of known) if (!parts.some((it) => it.id === id)) part.remove();
  let last;
  for (const next of parts) {
    let part = known.get(next.id);
    if (!part?.dataset.version || part.dataset.version !== next.dataset.version) {
      if (part) replace(part, next);
      part = next;
      equip(part);
    }
    // A part that is moved would reload its frames, so only one that is out of place is.
    if (part.parentNode !== main || part.previousElementSibling !== (last ?? null)) {
      if (last) last.after(part);
      else main.prepend(part);
    }
    last = part;
  }
  document.title = document.title.replace(/^(● )?/, main.querySelector('.needs') ? '● ' : '');
}

async function refresh() {
  const offline = document.querySelector('#offline');
  try {
    const response = await fetch(location.pathname, { headers: { 'If-None-Match': version }, signal: AbortSignal.timeout(20000) });
    if (response.status === 200) {
      version = response.headers.get('ETag');
      update(new DOMParser().parseFromString(await response.text(), 'text/html').querySelector('main'));
    }
    offline.hidden = response.status < 400;
  } catch {
    offline.hidden = false;
  }
}

async function send(form, button) {
  for (const field of form.querySelectorAll('[type=file]')) {
    const large = [...field.files].find((file) => file.size > Number(field.dataset.largest));
    if (large) return `${large.name} is over 3.5 MB. Attach a smaller copy of it.`;
  }
  const body = new FormData(form, button);
  const run = document.querySelector('#run');
  if (run) body.set('run', run.value);
  button.disabled = true;
  try {
    return await (await fetch(document.body.dataset.act, { method: 'POST', body })).text();
  } catch {
    return 'That was not sent, because Autobots did not answer.';
  } finally {
    button.disabled = false;
  }
}

document.addEventListener('submit', async (event) => {
  event.preventDefault();
  const { target: form, submitter: button } = event;
  if (button.dataset.confirm && !confirm(button.dataset.confirm)) return;
  form.querySelector('.refusal')?.remove();
  const textContent = await send(form, button);
  if (textContent) {
    form.append(Object.assign(document.createElement('p'), { className: 'refusal', role: 'alert', textContent }));
    return;
  }
  form.reset();
  dialog.close();
  if (['start', 'add', 'replan', 'undo'].includes(button.value)) scrollTo(0, 0);
  await refresh();
});

document.addEventListener('click', (event) => {
  if (event.target.matches('[data-close]')) dialog.close();
  const picture = event.target.closest('[data-picture]');
  if (!picture) return;
  const { elements } = dialog.querySelector('form');
  const box = picture.getBoundingClientRect();
  // A key press has no place on the picture.
  const share = (offset, size) => (event.detail ? Math.round((100 * offset) / size) : '');
  elements.picture.value = picture.dataset.picture;
  elements.across.value = share(event.clientX - box.left, box.width);
  elements.down.value = share(event.clientY - box.top, box.height);
  const mark = dialog.querySelector('.mark');
  mark.hidden = !event.detail;
  Object.assign(mark.style, { left: `${elements.across.value}%`, top: `${elements.down.value}%` });
  dialog.querySelector('img').src = picture.querySelector('img').src;
  dialog.showModal();
});

async function follow() {
  await refresh();
  setTimeout(follow, 700);
}

equip(main);
follow();
