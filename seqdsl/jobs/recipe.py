"""Writes the spec that `seqdsl init` suggests. It is ordinary vocabulary, with nothing hidden."""

import math
from collections.abc import Iterator

from seqdsl.jobs.profiling import Profile
from seqdsl.jobs.sizing import Preset, Sizes, size_for
from seqdsl.vocabulary.word import write_value

# Past these many number columns, their embeddings would outgrow the network.
_MOST_PERIODIC, _MOST_PIECEWISE = 50, 400
_RARE_SHARE = 0.1
_WHY_SCALED = {
    "log": "its effects multiply, so its logarithm is learnt",
    "robust": "a few wild values would set the scale",
}
_CALIBRATE = "    calibrate=True,  # corrects probabilities that are too sure or unsure"


def write_recipe(found: Profile, source: str, preset: Preset) -> str:
    target = found.schema.targets[0]
    classes = len(target.classes)
    noise = found.target.noise
    sizes = size_for(found.rows, len(found.schema.features), found.shares, found.target, preset)
    what = f"one of {classes:,} classes" if classes else "a number"
    lines = [
        f"# Predicts {write_value(target.name)}, {what}.",
        f"# Sized for {found.rows:,} rows, in which a quick look left {noise:.0%} unexplained.",
        *_data(found, source, sizes),
        "",
        *_model(found.rows, classes, sizes),
        "",
        *_training(found, classes, sizes),
    ]
    return "\n".join(lines) + "\n"


def _data(found: Profile, source: str, sizes: Sizes) -> Iterator[str]:
    table, numbers = found.table, found.schema.numbers
    yield "data = Table("
    yield f"    {write_value(source)},"
    yield f"    target={write_value(table.target)},"
    for name in ("missing", "decimal"):
        if value := getattr(table, name):
            yield f"    {name}={write_value(value)},"
    if found.dropped:
        yield "    drop=["
        yield from (f"        {write_value(name)},  # {why}" for name, why in found.dropped.items())
        yield "    ],"
    if treatments := [*_treatments(found)]:
        yield from ("    columns={", *(f"        {line}" for line in treatments), "    },")
    if numbers:
        yield from _numbers(len(numbers), sizes)
    if sizes.weighs_columns:
        yield "    weigh_columns=True,  # lets columns that tell little fade"
    if dated := next((column.name for column in numbers if column.date), None):
        yield f"    # order_by={write_value(dated)},  # to validate on the latest rows"
    yield "    # test_split=0.2,  # for a test; or run: seqdsl train SPEC --folds 5"
    yield ")"


def _treatments(found: Profile) -> Iterator[str]:
    for name, each in (*(found.table.columns or {}).items(), *found.treatments.items()):
        yield f"{write_value(name)}: {each},  # written as numbers, but no quantity"
    if why := _WHY_SCALED.get(scale := found.target.scale):
        yield f'{write_value(found.schema.targets[0].name)}: Number(scale="{scale}"),  # {why}'


def _numbers(count: int, sizes: Sizes) -> Iterator[str]:
    scaling = f'scale="{"quantile" if sizes.ranked else "robust"}"'
    scaling += f", clip={sizes.clip}" if sizes.clip else ""
    if not sizes.bins or count > _MOST_PIECEWISE:
        yield f"    numbers=Number({scaling}),  # tames outliers"
        return
    periodic = f", Periodic(sigma={sizes.sigma}, dimensions=4)" if count <= _MOST_PERIODIC else ""
    yield "    # Outliers are tamed, and embeddings let the network learn steps as trees do."
    yield "    numbers=Number("
    yield f"        {scaling},"
    yield f"        embedding=[PiecewiseLinear({sizes.bins}, dimensions=4){periodic}],"
    yield "    ),"


def _model(rows: int, classes: int, sizes: Sizes) -> Iterator[str]:
    endings = {0: "Dense(1)", 2: 'Dense(1, activation="sigmoid")'}
    last = endings.get(classes, f'Dense({classes}, activation="softmax")')
    yield f"# {sizes.members} networks train side by side, and their answers are averaged."
    if sizes.bold_share:
        yield "# `penalties` makes every other one bolder, as no one setting suits all tables."
    yield "model = Sequential(["
    yield "    Ensemble(["
    if sizes.mixes_rows:
        yield "        RowMixing(0.3),  # noise: each row moves toward another"
    yield from (f"        {line}" for line in _hidden_layers(rows, sizes))
    yield f"        {last},"
    unlike = f", penalties=[{sizes.bold_share}, 1]" if sizes.bold_share else ""
    unlike += ", noise=[0, 1]" if sizes.mixes_rows else ""
    yield f"    ], members={sizes.members}{unlike}),"
    yield "])"


def _hidden_layers(rows: int, sizes: Sizes) -> Iterator[str]:
    sparse = f"kernel_regularizer=L1({sizes.sparsity / math.sqrt(rows):.1e})"
    dense = f'Dense({sizes.width}, activation="{sizes.activation}"'
    dropout = f", Dropout({sizes.dropout})" if sizes.dropout else ""
    if sizes.body == "bumps":
        yield f"Dense({sizes.width}, {sparse}),  # picks the columns that matter"
        yield f'Dense({sizes.width}, activation="gaussian"),  # bumps, which fade far from the data'
        return
    yield f"{dense}, {sparse}){dropout},"
    if sizes.body == "gated":
        yield f"Gated({sizes.width}){dropout},"
    else:
        yield f"Repeat([{dense}){dropout}], 2),"


def _training(found: Profile, classes: int, sizes: Sizes) -> Iterator[str]:
    rows = round(found.rows * (1 - sizes.validation))
    loss = {0: "mse", 2: "binary_crossentropy"}.get(classes, "categorical_crossentropy")
    watched = loss if classes else "mae" if found.target.wild else "rmse"
    yield f"epochs = {sizes.epochs}"
    yield f"batch = {sizes.batch}"
    yield f"rows = {rows}  # to train on; the rate falls to 0 over their steps"
    yield "steps = epochs * ((rows - 1) // batch + 1)"
    yield "warmup = steps // 20"
    yield f"rate = CosineDecay(0, steps - warmup, warmup_target={sizes.rate}, warmup_steps=warmup)"
    yield "model.compile("
    yield f"    optimizer=AdamW(rate, weight_decay={sizes.decay:.2g}, beta_2=0.99),"
    if sizes.bend:
        delta = float(f"{sizes.bend * found.target.spread:.2g}")
        unit = "logarithms" if found.target.scale == "log" else "the target's units"
        yield f"    loss=Huber({delta:g}),  # larger errors, in {unit}, pull no harder"
    else:
        yield f'    loss="{loss}",'
    yield f"    metrics={write_value(['accuracy'] * bool(classes) + [watched])},"
    yield ")"
    yield "model.fit("
    yield "    data,"
    yield "    epochs=epochs,"
    yield "    batch_size=batch,"
    if sizes.validation:
        yield f"    validation_split={sizes.validation},"
        if sizes.keeps_best:
            stopping = f'"val_{watched}", patience=epochs, restore_best_weights=True'
            yield f"    callbacks=[EarlyStopping({stopping})],"
        yield _CALIBRATE if classes else "    intervals=0.9,  # adds lower and upper"
        if classes == 2 and min(found.shares) < _RARE_SHARE:
            yield '    # threshold="f1",  # one class is rare: this answers with it more often'
    if sizes.refit:
        yield "    refit=True,  # then train again, on the validation rows too"
    yield ")"
