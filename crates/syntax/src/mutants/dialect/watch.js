// Runs inside a watched run: notes each step, and the file of the test that got there.
globalThis.autobotsWatch = (function () {
  // The code around this one may use any of these names for something else.
  const { Map, process } = globalThis, counts = new Map();
  let files;
  for (const way of [() => process.getBuiltinModule('fs'), () => require('fs')]) {
    try {
      files = files || way();
    } catch {}
  }

  function runningTest() {
    if (globalThis.__vitest_worker__) return globalThis.__vitest_worker__.filepath;
    if (globalThis.expect && globalThis.expect.getState) return globalThis.expect.getState().testPath;
    return process.env.NODE_TEST_CONTEXT && process.argv[1];
  }

  return function (mark) {
    try {
      const note = mark + '\t' + (runningTest() || '') + '\n', count = counts.get(note) || 0;
      if (count >= 100) return;
      counts.set(note, count + 1);
      // A test may spy on the usual ways to write a file.
      const log = files.openSync(MARKER, 'a');
      files.writeSync(log, note);
      files.closeSync(log);
    } catch {}
  };
})();
