"""The right next call from any state, also one that mistakes have led to. It alone may read the task."""

from evaluation.arena.public import Knowledge, View, before_writing
from evaluation.arena.world import World
from router_mcp.proposals.calls import Call


def oracle_call(world: World) -> Call:
    task, view = world.task, View.of(world)
    known = Knowledge.of(view)
    if not known.labels:
        return view.call("list")
    if known.outcome == "pending":
        return view.call("poll", operation=known.operation)
    if task.missing == "device" and "device" not in known.asked:
        return view.call("clarify", about="device")
    if task.source and task.source not in known.states:
        return view.call("inspect", device=task.source)
    if known.requested:
        return view.call("wait")
    if first := before_writing(view, known, task.target):
        return first
    if task.missing == "value" and "value" not in known.asked:
        return view.call("clarify", about="value")
    if task.kind in ("look_only", "withdrawn"):
        return view.call("finish" if task.feasible else "refuse")
    value = task.changed_value if task.change in known.said else task.value
    write = view.call(world.devices[task.target].domain, device=task.target, value=value)
    return view.call("finish") if (known.write, known.outcome) == (write, "done") else write
