from data.formats import Row, Suite
from evaluation.plain_encoder import plain_encoder_predictions
from router_mcp import Tool


def test_the_nearest_offered_tool_is_chosen(tiny_hub):
    tools = {name: Tool(name, f"All about the {name}.") for name in ("weather", "invoice", "calendar")}
    request = "invoice: All about the invoice."
    rows = (Row("1", request, "invoice"), Row("2", request, "none", candidates=("weather",)))
    predictions = plain_encoder_predictions(Suite("s", tools, rows), str(tiny_hub.base("mpnet")))
    assert [(each.selected, len(each.callable)) for each in predictions] == [("invoice", 3), ("weather", 1)]
