"""The right next call from any state, also one that mistakes have led to. It alone may read the task."""

from evaluation.arena.public import Knowledge, View, before_writing
from evaluation.arena.tasks import LITERAL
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
    unread = task.source and task.source not in known.states
    if unread and task.task_set == LITERAL:
        return view.call("inspect", device=task.source)
    if known.requested:
        return view.call("wait")
    if first := before_writing(view, known, task.target):
        return first
    if unread:
        # Every task then begins with the device to be set, and goes on to its value, which is far easier to learn.
        return view.call("inspect", device=task.source)
    if task.missing == "value" and "value" not in known.asked:
        return view.call("clarify", about="value")
    if task.kind in ("look_only", "withdrawn"):
        return view.call("finish" if task.feasible else "refuse")
    value = task.changed_value if task.change in known.said else task.value
    write = view.call(world.devices[task.target].domain, device=task.target, value=value)
    return view.call("finish") if (known.write, known.outcome) == (write, "done") else write
