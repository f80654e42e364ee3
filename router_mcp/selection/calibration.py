"""Fitted weights turn evidence into one probability for each candidate, and one for `none`."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from router_mcp.selection.evidence import SHORTLIST, Evidence
from router_mcp.selection.facets import is_general
from router_mcp.selection.request.products import are_rivals

Weights = Mapping[str, float]
Column = NDArray[np.float64]

# Nothing was fitted for a user's own model, and chat models are surer than they should be.
OWN_MODEL_WEIGHT = 0.5
# On held-out servers, leaving this much of the encoder's probability unread changes 1% of the answers, for no loss.
UNREAD_SHARE = 0.2
# The small model's choice needs a rival.
SHORTEST_LIST = 2
# On held-out servers, the small model changes next to no answer of which the encoder alone is this sure; unless that
# is a tool and `none` has the second probability, or the third among so few tools that the best has no real rivals.
SURE_ALONE, NONE_IN_DOUBT, NONE_IN_DOUBT_AMONG_FEW = 0.6, 0.1, 0.03
# Among more tools than this, few of their blocks are cached, so reading takes far longer. On held-out servers,
# the lower threshold costs half a point.
LARGE_CATALOG, SURE_ALONE_AMONG_MANY = 2_000, 0.5
# On held-out servers, nine in ten requests that have no tool gain no more than this from their best tool's facets.
FACET_GAIN_BY_CHANCE = 0.15
# A release reads the languages beyond English and Chinese if it has a weight for this feature.
OTHER_LANGUAGE = "none_other_language"
# For a release whose calibration was fitted before these features existed.
UNFITTED = {"facet": 6.0, "placed": 1.0, "product": 1.0, "rival": -7.0, "none_absent_place": 1.0}


def with_own_model(calibration: Mapping[str, Weights]) -> dict[str, Weights]:
    joined = {**calibration["encoder"], "choice": OWN_MODEL_WEIGHT, "none_choice": OWN_MODEL_WEIGHT}
    return {**calibration, "joined": joined}


def completed(calibration: Mapping[str, Weights]) -> dict[str, Weights]:
    return {name: weights if "rival" in weights else {**UNFITTED, **weights} for name, weights in calibration.items()}


def weights_for(calibration: Mapping[str, Weights], evidence: Evidence) -> Weights:
    unread = evidence.route == "joined" and evidence.small_model is None
    return calibration["encoder" if unread and "encoder" in calibration else evidence.route]


def is_sure_alone(best: float, none: float, tools: int) -> bool:
    """From the encoder's probabilities for its best tool and for `none`, among so many tools."""
    if tools > LARGE_CATALOG:
        return max(best, none) >= SURE_ALONE_AMONG_MANY
    doubt = NONE_IN_DOUBT_AMONG_FEW if tools <= SHORTLIST else NONE_IN_DOUBT
    return none >= SURE_ALONE or (best >= SURE_ALONE and none <= doubt)


def features(evidence: Evidence) -> dict[str, Column]:
    """Columns with a value for each candidate and a last one for `none`."""
    count, query = len(evidence.tools), evidence.query
    # More tools bring more lookalikes by chance, so a match means less in a large catalog.
    size = math.log(len(query.allowed))
    owners = [{copy.server for copy in evidence.copies_of(tool)} for tool in evidence.tools]
    named, of_each = query.products, evidence.products or [frozenset()] * count
    of_tools: dict[str, ArrayLike] = {
        "keywords": evidence.keywords,
        "name": evidence.name_shares,
        "server": [bool(servers & query.hinted_servers) for servers in owners],
        "placed": [bool(servers & query.placed_servers) for servers in owners],
        "product": [bool(products & named.connected) for products in of_each],
        "rival": [are_rivals(products, named) for products in of_each],
        "tied": [bool(products) and named.absent_as_a_place for products in of_each],
        "general": [is_general(tool) for tool in evidence.tools],
        "facet_keywords": np.zeros(count) if evidence.facet_keywords is None else evidence.facet_keywords,
    }
    of_none = {
        "none": 1.0,
        "none_size": size,
        "none_few": 1 / len(query.allowed),
        "none_history": float(bool(query.history)),
        "none_length": math.log1p(len(query.request)) - 4,
        "none_keywords": float(evidence.keywords.max()),
        OTHER_LANGUAGE: float(query.language not in ("en", "zh")),
        "none_absent": float(bool(named.absent) and not named.connected),
        "none_absent_place": float(named.absent_as_a_place and not named.connected),
    }
    if evidence.whole is not None and evidence.by_token is not None:
        of_tools |= {"whole": evidence.whole, "tokens": evidence.by_token}
        of_tools["facet"] = np.zeros(count) if evidence.facet_gains is None else evidence.facet_gains
        of_none |= {"none_whole": float(evidence.whole.max()), "none_tokens": float(evidence.by_token.max())}
    if scores := evidence.small_model:
        unread = count - len(scores.verdicts)
        for name, values in (("choice", scores.choices[:-1]), ("verdict", scores.verdicts)):
            of_tools[name] = np.append(values, [values.min()] * unread)
        of_tools["unread"] = np.arange(count) >= len(scores.verdicts)
        of_none |= {"none_choice": float(scores.choices[-1]), "none_verdict": float(scores.verdicts.max())}
    table = np.zeros((len(of_tools) + len(of_none), count + 1))
    table[: len(of_tools), :count] = np.array(list(of_tools.values()), np.float64)
    table[len(of_tools) :, count] = list(of_none.values())
    return dict(zip([*of_tools, *of_none], table, strict=True))


def weighted_sum(columns: Mapping[str, Column], weights: Weights) -> Column:
    return np.array([weights.get(name, 0.0) for name in columns]) @ np.array(list(columns.values()))


def ranking_parts(evidence: Evidence, columns: Mapping[str, Column]) -> dict[str, Column]:
    """What of the columns only says which tool it is, and nothing about `none`.

    A near miss names the server and shares words with a schema as often as a good request does.
    """
    has_copies = [tool.name in evidence.copies for tool in evidence.tools]
    parts = {name: columns[name] for name in ("facet_keywords", "product")}
    parts["placed"] = np.where([*has_copies, False], 0.0, columns["placed"])
    if "facet" in columns:
        parts["facet"] = np.minimum(columns["facet"], FACET_GAIN_BY_CHANCE)
    return parts


def logits_of(evidence: Evidence, columns: Mapping[str, Column], weights: Weights) -> Column:
    """`none` keeps the odds against all tools together that it would have without the ranking parts."""
    logits = weighted_sum(columns, weights)
    without = logits - weighted_sum(ranking_parts(evidence, columns), weights)
    logits[-1] += np.logaddexp.reduce(logits[:-1]) - np.logaddexp.reduce(without[:-1])
    return logits


def probabilities(evidence: Evidence, weights: Weights) -> Column:
    logits = logits_of(evidence, features(evidence), weights)
    return np.exp(logits - np.logaddexp.reduce(logits))


def shortlist_length(calibration: Mapping[str, Weights], evidence: Evidence) -> int:
    if "encoder" not in calibration:
        return SHORTLIST
    return shortlist_of(probabilities(evidence, calibration["encoder"])[:-1])


def shortlist_of(chances: ArrayLike) -> int:
    """The fewest candidates that hold most of the encoder's probability; all six if it thinks `none` likely."""
    unread = 1 - np.cumsum(chances)
    return min(max(int((unread > UNREAD_SHARE).sum()) + 1, SHORTEST_LIST), SHORTLIST)
