"""A spec, pointed at the `X` and `y` of a fit instead of its own table."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from seqdsl.data import Category, ColumnKey, Table, Treatment
from seqdsl.errors import DeclarationError, Problem
from seqdsl.features.plan import as_tuple
from seqdsl.runtime.cells import Cells
from seqdsl.runtime.records import Records, column_names, positional_name
from seqdsl.spec.loading import Spec, open_spec, read_spec
from seqdsl.spec.methods import Fit

SpecSource = str | PathLike[str]

_DEFAULT = """\
model = Sequential([
    Dense(64, activation="relu"),
    Dense(64, activation="relu"),
    {last_layer},
])
model.compile(optimizer=Adam(0.003), loss="{loss}")
model.fit(
    Table(target="target"),
    epochs=200,
    batch_size=64,
    validation_split=0.1,
    callbacks=[EarlyStopping(patience=15, restore_best_weights=True)],
)
"""


def default_spec(classes: int) -> str:
    """With no classes, for a number."""
    if not classes:
        return _DEFAULT.format(last_layer="Dense(1)", loss="mse")
    last_layer = f'Dense({classes}, activation="softmax")'
    return _DEFAULT.format(last_layer=last_layer, loss="categorical_crossentropy")


def open_source(source: SpecSource) -> tuple[Spec, Fit]:
    """The spec of a text or a path, and its fit."""
    is_text = isinstance(source, str) and ("\n" in source or "=" in source)
    spec = read_spec(str(source)) if is_text else open_spec(Path(source))
    plan = spec.finish().plan
    if plan is None or not isinstance(plan.x, Table):
        help = 'end it with model.fit(Table(target="y"), epochs=50); X and y fill the Table'
        raise DeclarationError(Problem("an estimator's spec must fit a Table", help))
    if plan.validation_data is not None:
        message = "validation_data would miss the earlier steps of a Pipeline"
        raise DeclarationError(Problem(message, "use validation_split"))
    return spec, plan


def feature_names(table: Table, features: Records) -> list[str]:
    """Columns without names take those of the spec's `names`, if there is one for each."""
    if features.names is not None:
        return list(features.names)
    names = list(table.names or ())
    target = table.targets[0]
    if len(names) == len(features.columns) + 1 and (isinstance(target, int) or target in names):
        del names[target if isinstance(target, int) else names.index(target)]
        return names
    return [positional_name(position) for position in range(len(features.columns))]


def fill_table(
    table: Table, features: Records, y: Cells, categories: Iterable[str], has_classes: bool
) -> None:
    """In place, so that problems still find their places in the spec."""
    if len(table.targets) > 1:
        raise DeclarationError(Problem("an estimator has one target", "keep one", table, "target"))
    names, columns, target = list(features.names or ()), list(features.columns), table.targets[0]
    # Where the spec counts columns, y stands where the target stood, and the others keep theirs.
    position = target % (len(names) + 1) if isinstance(target, int) else len(names)
    name = column_names([*names, target if isinstance(target, str) else "target"])[-1]
    names.insert(position, name)
    columns.insert(position, y)
    table.test, table.test_split, table.names, table.sha256 = None, 0.0, None, None
    table.source, table.target = Records(names, columns), name
    table.drop = [
        key
        for key in as_tuple(table.drop)
        if isinstance(key, int) or features.position(key) is not None
    ]
    # A treatment would make a feature of the column that only groups the rows.
    grouping = {n for i, n in enumerate(names) if table.group_by in (n, i, i - len(names))}
    labelled = [column for column in categories if column not in grouping] + [name] * has_classes
    declared: dict[ColumnKey, Treatment] = {column: Category() for column in labelled}
    table.columns = declared | dict(table.columns or {})
