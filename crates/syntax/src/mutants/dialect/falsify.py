# Runs inside a mutant: gives a wrong value of the same type, and leaves the real one untouched.
from __future__ import annotations

import contextlib
import copy
import datetime
import decimal
import enum
import fractions
import os
import re
import sys
import types
from typing import Any

marked: list[bool] = []

def mark() -> None:
    if not marked:
        marked.append(True)
        with contextlib.suppress(Exception):
            os.close(os.open('MARKER', os.O_CREAT | os.O_WRONLY, 0o644))

def rotate(c: str) -> str:
    if c.isascii() and c.isalnum():
        return {'z': 'a', 'Z': 'A', '9': '0'}.get(c) or chr(ord(c) + 1)
    return 'x' if c.isalnum() else c

def text(how: int, v: str) -> str:
    if how == 1:
        return ''.join(map(rotate, v))
    if how == -1:
        lower = lambda m: str(abs(int(m[0]) - 1)).zfill(len(m[0]))
        return re.sub(r'(?<!\w)[0-9]+(?!\w)', lower, v)
    return 'wrong 1000003' if how > 0 else ''

def lazily(how: int, items: Any) -> Any:
    for item in items:
        yield falsify(how, item)

async def later(how: int, waiting: Any) -> Any:
    return falsify(how, await waiting)

def same(new: Any, old: Any) -> bool:
    return all(a is b for a, b in zip(new, old))

# Returns `v` itself when there is nothing to change.
def wrong(how: int, v: Any, depth: int) -> Any:
    new: Any
    kind: Any
    kind, sign, far = type(v), 1 if how > 0 else -1, abs(how) > 1

    def each(items: Any) -> list[Any]:
        return [wrong(how, item, depth + 1) for item in items]

    if depth > 5 or isinstance(v, (type, BaseException)):
        return v
    if kind is bool:
        return how > 0
    if isinstance(v, enum.Enum):
        members = list(kind)
        return members[(members.index(v) + sign) % len(members)] if v in members else v
    if kind in (int, float, decimal.Decimal, fractions.Fraction, str, bytes):
        if kind is str:
            new = text(how, v)
        elif kind is bytes:
            new = text(how, v.decode('latin-1')).encode('latin-1')
        elif far:
            new = kind(sign * 1000003)
        else:
            new = v + sign * (max(1, abs(v) // 10) if kind is int else abs(v) / 10 + kind(1) / 50)
        return v if new == v or v != v else new  # noqa: PLR0124 (true only of NaN)
    if isinstance(v, (datetime.date, datetime.timedelta)):
        return v + sign * datetime.timedelta(days=4000 if far else 1)
    if kind in (list, set, frozenset) and how < 0:
        return kind([] if far else list(v)[:-1]) if v else v
    if kind in (list, set, frozenset, tuple) or (isinstance(v, tuple) and hasattr(v, '_make')):
        new = each(v)
        return v if same(new, v) else getattr(v, '_make', kind)(new)
    if isinstance(v, dict):
        new = each(v.values())
        if same(new, v.values()):
            return v
        twin = copy.copy(v)
        for key, item in zip(v, new):
            twin[key] = item
        return twin
    # Only objects that are compared by value: a copy of any other would be told apart by identity.
    names = getattr(kind, '__dataclass_fields__', None)
    if names is None and kind.__eq__ is not object.__eq__ and not callable(v):
        names = getattr(v, '__dict__', ())
    old = [getattr(v, name) for name in names or ()]
    new = each(old)
    if same(new, old):
        return v
    twin = copy.copy(v)
    for name, item in zip(names or (), new):
        object.__setattr__(twin, name, item)
    return twin

def falsify(how: int, v: Any) -> Any:
    try:
        if how == 3:
            if type(v) not in (list, tuple) or v[::-1] == v:
                return v
            mark()
            return v[::-1]
        if type(v) in (types.GeneratorType, map, filter, zip):
            return lazily(how, v)
        if type(v) is types.CoroutineType:
            return later(how, v)
        new = wrong(how, v, 0)
        # An empty result stands for `return []`, which some test must be able to tell from the real thing.
        if new is not v or type(v) is bool or (how < 0 and type(v) in (list, set, dict) and not v):
            mark()
        return new
    except Exception:  # noqa: BLE001 (a crash here would pass for a test noticing)
        return v

sys.__dict__['_falsify'] = falsify
