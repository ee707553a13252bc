"""Keras itself, as the judge of what its words mean."""

import keras

MODULES = (
    keras.metrics,
    keras.losses,
    keras.layers,
    keras.models,
    keras.initializers,
    keras.regularizers,
    keras.optimizers,
    keras.optimizers.schedules,
    keras.callbacks,
)
WORDS = {name: value for m in MODULES for name, value in vars(m).items() if name[0].isupper()}

# Keras has no such activation, so it is told the formula, and works out the gradient itself.
keras.src.activations.ALL_OBJECTS_DICT["gaussian"] = lambda x: keras.ops.exp(-(x**2))


def knows(model):
    return all(type(layer).__name__ in WORDS for layer in model.graph.layers)


def twin(word):
    """What Keras makes of the text that a word prints."""
    return eval(repr(word), dict(WORDS))


def twin_model(model):
    """The same for a model, with the same weights."""
    scope = dict(WORDS)
    exec(str(model), scope)
    scope["model"].set_weights(model.get_weights())
    return scope["model"]
