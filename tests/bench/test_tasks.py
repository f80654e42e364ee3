import json


def test_round_trips_are_counted_for_a_hit_and_for_a_miss(model_folder, run_module, tmp_path):
    described = {"forecast": "The weather forecast for a city.", "send": "Send an email.", "zq": "Water plants."}
    tools = [{"id": name, "server": "home", "name": name, "description": text} for name, text in described.items()]
    steps = ["get the weather forecast", "send an email"]
    rows = [
        {"user_request": "Get the forecast and email it", "answer": "forecast", "steps": steps, "needs": needs}
        # The second task's label is one that no router would give, so its tool has to be looked up.
        for needs in (["forecast", "send"], ["forecast", "zq"])
    ]
    for name, lines in (("tools", tools), ("requests", rows)):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    printed = run_module("bench.tasks", tmp_path, "--model", model_folder).stdout
    assert "| Direct connection | 2.00 (1.00) |" in printed
    assert "| FastMCP's search | 4.50 (2.25) |" in printed
    assert "| router-mcp, with `steps` | 3.50 (1.75) |" in printed
