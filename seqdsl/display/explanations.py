"""What `seqdsl explain` prints."""

import json
from collections.abc import Sequence

from seqdsl.display.figures import figure_beside
from seqdsl.display.scores import figure
from seqdsl.display.text import print_table
from seqdsl.insight.contributions import Explanation
from seqdsl.insight.importance import CHANGE, Importance


def print_importance(importances: Sequence[Importance], rows: int, as_json: bool) -> None:
    if as_json:
        targets = [
            each._asdict() | {"effects": [effect._asdict() for effect in each.effects]}
            for each in importances
        ]
        print(json.dumps({"rows": rows, "targets": targets}))
        return
    for target, metric, unshuffled, effects in importances:
        title, heading = f"{target}: each column shuffled in {rows:,} rows", "Answers move by"
        if metric != CHANGE:
            title, heading = f"{title}, from a {metric} of {figure(unshuffled)}", f"{metric} rises"
        table = [
            (column, *(figure_beside(x, effects[0].mean) for x in rest))
            for column, *rest in effects
        ]
        print_table(("Column", heading, "Deviation"), table, title)


def print_contributions(explanations: Sequence[Explanation], as_json: bool) -> None:
    if as_json:
        targets = [
            each._asdict() | {"contributions": [part._asdict() for part in each.contributions]}
            for each in explanations
        ]
        print(json.dumps({"targets": targets}))
        return
    for target, output, average, answer, contributions in explanations:
        table = [
            (
                column,
                _shown(value),
                "+" * (part > 0) + figure_beside(part, contributions[0].contribution),
            )
            for column, value, part in contributions
        ]
        title = f"{target}: {output} is {figure(answer)}, against {figure(average)} on average"
        print_table(("Column", "Value", "Contribution"), table, title)


def _shown(value: object) -> object:
    return "-" if value is None else f"{value:.10g}" if isinstance(value, float) else value
