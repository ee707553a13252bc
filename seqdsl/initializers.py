"""How weights start."""

from dataclasses import KW_ONLY
from typing import ClassVar, Literal

from seqdsl.vocabulary.publishing import publish
from seqdsl.vocabulary.values import Natural, NonNegative, Positive
from seqdsl.vocabulary.word import Named


class Initializer(Named, abstract=True):
    """Gives a weight its first values."""

    noun = "an initializer"


class Constant(Initializer):
    """One value throughout."""

    value: float = 0.0
    """The value."""


class Zeros(Initializer):
    """All zeros."""


class Ones(Initializer):
    """All ones."""


class Random(Initializer, abstract=True):
    """Draws a weight's first values."""

    _: KW_ONLY
    seed: Natural | None = None
    """Draw the same values whatever the run's seed."""


class RandomUniform(Random):
    """Uniform between two bounds."""

    short_names = ("uniform",)

    minval: float = -0.05
    """The lower bound."""
    maxval: float = 0.05
    """The upper bound."""


class Normal(Random, abstract=True):
    """A bell curve."""

    mean: float = 0.0
    """The centre."""
    stddev: NonNegative = 0.05
    """The standard deviation."""


class RandomNormal(Normal):
    """Normally distributed."""

    short_names = ("normal",)


class TruncatedNormal(Normal):
    """Normally distributed, within two deviations of the mean."""


class Orthogonal(Random):
    """A random orthogonal matrix."""

    gain: float = 1.0
    """Multiplies the matrix."""


class VarianceScaling(Random):
    """Variance `scale / fan`, where the fan counts a unit's inputs or outputs."""

    scale: Positive = 1.0
    """Multiplies the variance."""
    mode: Literal["fan_in", "fan_out", "fan_avg"] = "fan_in"
    """Count inputs, outputs, or the mean of both."""
    distribution: Literal["truncated_normal", "untruncated_normal", "uniform"] = "truncated_normal"
    """What to draw from."""


class Preset(Random, abstract=True):
    """A well-known choice of `VarianceScaling`."""

    scaling: ClassVar[VarianceScaling]


class GlorotUniform(Preset):
    """Uniform, with variance 2 / (inputs + outputs)."""

    scaling = VarianceScaling(1.0, "fan_avg", "uniform")


class GlorotNormal(Preset):
    """Truncated normal, with variance 2 / (inputs + outputs)."""

    scaling = VarianceScaling(1.0, "fan_avg")


class HeUniform(Preset):
    """Uniform, with variance 2 / inputs."""

    scaling = VarianceScaling(2.0, "fan_in", "uniform")


class HeNormal(Preset):
    """Truncated normal, with variance 2 / inputs."""

    scaling = VarianceScaling(2.0, "fan_in")


class LecunUniform(Preset):
    """Uniform, with variance 1 / inputs."""

    scaling = VarianceScaling(1.0, "fan_in", "uniform")


class LecunNormal(Preset):
    """Truncated normal, with variance 1 / inputs."""

    scaling = VarianceScaling(1.0, "fan_in")


glorot_uniform, glorot_normal = GlorotUniform, GlorotNormal
he_uniform, he_normal = HeUniform, HeNormal
lecun_uniform, lecun_normal = LecunUniform, LecunNormal


publish(globals())
