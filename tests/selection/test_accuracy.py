"""A floor under the bundled release's accuracy, on servers of the corpus that no model is trained on.

These rows are among those that the calibration is fitted on, so the figures guard against a break, and are no measure
of accuracy. docs/accuracy.md has those.
"""

from dataclasses import replace

from data.installations import installations
from data.metrics import Prediction, figures
from data.mix import held_out
from data.offers import offers
from data.servers import CORPUS, read_server

SERVERS = [
    "web/skimfeed",
    "home/freshcart",
    "web/linkpinch",
    "home/recallo",
    "cloud/lockbin",
    "general/crownroll",
    "office/slipvault",
    "office/draftmoor",
    "web/reqbench",
    "general/docketeer",
]
ROWS = 240


def test_the_bundled_release_keeps_its_accuracy(real_router):
    servers = [read_server(CORPUS / f"{name}.txt") for name in SERVERS]
    assert all(map(held_out, servers))
    suite = installations(servers)
    rows = [row for row in suite.rows if row.lang == "en"]
    asked = offers(replace(suite, rows=tuple(rows[:: len(rows) // ROWS][:ROWS])))
    result = figures([Prediction.of(row, real_router.select(row.request, tools, row.history)) for row, tools in asked])
    print(result)
    assert (result.selected.rows, result.none.rows) == (201, 39)
    # Release 0.2.0 has 145, 187 and 27.
    assert result.selected.hits >= 137
    assert result.top5.hits >= 181
    assert result.none.hits >= 23
