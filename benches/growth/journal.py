"""Makes a long journal from the lines of one real task."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from growth.model import SHARED_CHECK

EVENTS_IN_A_TASK = 500
Entry = dict[str, Any]


class Sample:
    """The journal of a run of one task, with the shared check."""

    def __init__(self, store: Path) -> None:
        (self.path,) = store.glob("runs/*/journal.jsonl")
        self.first, *rest = map(json.loads, self.path.read_text().splitlines())
        self.entries: list[Entry] = [line["entry"] for line in rest]
        self.spent = next(entry for entry in self.entries if "spent" in entry)

    def stretch(self, events: int, *, finished: bool) -> int:
        """Write that many events, and say how many tasks the plan has.

        In a finished run each task has a check of its own. An unfinished one has one more task to
        build, and a shared check, so that a resume does not spend its time on earlier checks.
        """
        done = events // EVENTS_IN_A_TASK
        tasks = done if finished else done + 1
        first = json.loads(json.dumps(self.first))
        plan = first["entry"]["begun"]["charter"]["plan"]
        plan["tasks"] = [
            plan["tasks"][0] | {"id": str(task), "depends_on": [str(task - 1)] if task > 1 else []}
            for task in range(1, tasks + 1)
        ]
        ending = [entry for entry in self.entries if "concluded" in entry]
        started, *steps = (json.dumps(entry) for entry in self.entries if entry not in ending)
        filling = EVENTS_IN_A_TASK - 1 - len(steps)
        lines = [json.dumps(first["entry"])]
        for task in range(1, done + 1):
            check = f"{SHARED_CHECK} {task}" if finished else SHARED_CHECK
            work = self.work(len(lines) + 1, filling)
            lines += (
                line.replace('"task": "1"', f'"task": "{task}"').replace(SHARED_CHECK, check)
                for line in (started, *work, *steps)
            )
        lines += map(json.dumps, ending if finished else [])
        with self.path.open("w") as file:
            for seq, entry in enumerate(lines):
                file.write(f'{{"v":1,"seq":{seq},"at":"{first["at"]}","entry":{entry}}}\n')
        return tasks

    def work(self, seq: int, count: int) -> Iterator[str]:
        """Model calls, and in each hundred lines a subagent, its report, a note and a message."""
        by = {"task": "1", "role": "generator"}
        spent = json.dumps(self.spent)
        for at in range(count):
            match at % 100:
                case 0:
                    yield json.dumps({"delegated": by | {"kind": "explore", "brief": "Look."}})
                case 1:
                    result = {"subagent": seq + at - 1, "status": "done", "report": "I looked."}
                    yield json.dumps({"returned": {"task": "1", **result}})
                case 2 | 3 as place:
                    remark = {"note" if place == 2 else "to_human": "It is going well."}
                    yield json.dumps({"remarked": {**by, "model": None, "remark": remark}})
                case _:
                    yield spent
