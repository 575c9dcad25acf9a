# Runs inside a watched run: notes each step, and the file of the test that got there.
from __future__ import annotations

import sys
from _thread import get_ident
from os import O_APPEND, O_CREAT, O_WRONLY, close, environ, write
from os import open as open_file
from threading import main_thread
from types import FrameType

counts: dict[str, int] = {}
seen: set[tuple[str, str]] = set()

def running_test() -> str:
    test = environ.get('PYTEST_CURRENT_TEST', '').split('::')[0]
    frame: FrameType | None = None if test else sys._current_frames().get(main_thread().ident or get_ident())
    while frame:
        if frame.f_code.co_name.startswith(('test', 'setUp')):
            test = frame.f_code.co_filename
        frame = frame.f_back
    return test

def watch(mark: str) -> None:
    count = counts[mark] = counts.get(mark, 0) + 1
    if count > 5000:
        return
    try:
        # The last note names no test, which stands for any.
        test = running_test() if count < 5000 else ''
        if count <= 100 or (mark, test) not in seen:
            seen.add((mark, test))
            log = open_file('MARKER', O_APPEND | O_CREAT | O_WRONLY, 0o644)
            write(log, (mark + '\t' + test + '\n').encode())
            close(log)
    except Exception:  # noqa: BLE001 (a note must not change what the code does)
        return

sys.__dict__['_watch'] = watch
