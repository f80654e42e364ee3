"""Fitted weights turn evidence into one probability for each candidate, and one for `none`."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from router_mcp.selection.evidence import SHORTLIST, Evidence

Weights = Mapping[str, float]
Column = NDArray[np.float64]

# Nothing was fitted for a user's own model, and chat models are surer than they should be.
OWN_MODEL_WEIGHT = 0.5
# On held-out servers, leaving this much of the encoder's probability unread changes 1% of the answers, for no loss.
UNREAD_SHARE = 0.2
# The small model's choice needs a rival.
SHORTEST_LIST = 2


def with_own_model(calibration: Mapping[str, Weights]) -> dict[str, Weights]:
    joined = {**calibration["encoder"], "choice": OWN_MODEL_WEIGHT, "none_choice": OWN_MODEL_WEIGHT}
    return {**calibration, "joined": joined}


def features(evidence: Evidence) -> dict[str, Column]:
    """Columns with a value for each candidate and a last one for `none`."""
    count, query = len(evidence.tools), evidence.query
    # More tools bring more lookalikes by chance, so a match means less in a large catalog.
    size = math.log(len(query.allowed))
    of_tools: dict[str, ArrayLike] = {
        "keywords": evidence.keywords,
        "name": evidence.name_shares,
        "server": [tool.server in query.hinted_servers for tool in evidence.tools],
    }
    of_none = {
        "none": 1.0,
        "none_size": size,
        "none_few": 1 / len(query.allowed),
        "none_history": float(bool(query.history)),
        "none_length": math.log1p(len(query.request)) - 4,
        "none_keywords": float(evidence.keywords.max()),
    }
    if evidence.whole is not None and evidence.by_token is not None:
        of_tools |= {"whole": evidence.whole, "tokens": evidence.by_token}
        of_none |= {"none_whole": float(evidence.whole.max()), "none_tokens": float(evidence.by_token.max())}
    if scores := evidence.small_model:
        unread = count - len(scores.verdicts)
        for name, values in (("choice", scores.choices[:-1]), ("verdict", scores.verdicts)):
            of_tools[name] = np.append(values, [values.min()] * unread)
        of_tools["unread"] = np.arange(count) >= len(scores.verdicts)
        of_none |= {"none_choice": float(scores.choices[-1]), "none_verdict": float(scores.verdicts.max())}
    return {
        **{name: np.append(values, 0.0).astype(np.float64) for name, values in of_tools.items()},
        **{name: np.append(np.zeros(count), value) for name, value in of_none.items()},
    }


def weighted_sum(columns: Mapping[str, Column], weights: Weights) -> Column:
    return np.sum([weights.get(name, 0.0) * column for name, column in columns.items()], axis=0)


def probabilities(evidence: Evidence, weights: Weights) -> Column:
    logits = weighted_sum(features(evidence), weights)
    return np.exp(logits - np.logaddexp.reduce(logits))


def shortlist_length(calibration: Mapping[str, Weights], evidence: Evidence) -> int:
    """The fewest candidates that hold most of the encoder's probability; all six if it thinks `none` likely."""
    if "encoder" not in calibration:
        return SHORTLIST
    unread = 1 - probabilities(evidence, calibration["encoder"])[:-1].cumsum()
    return min(max(int((unread > UNREAD_SHARE).sum()) + 1, SHORTEST_LIST), SHORTLIST)
