// `next dev` asks npm for its newest version, even with telemetry off. Keep it on loopback.
const real = globalThis.fetch;
globalThis.fetch = (input, options) =>
  ['127.0.0.1', 'localhost', ''].includes(new URL(input.url ?? input).hostname)
    ? real(input, options)
    : Promise.reject(new TypeError('offline'));
