"""Things that happen between epochs."""

from seqdsl.callbacks.base import *
from seqdsl.callbacks.monitors import *
from seqdsl.callbacks.writers import *
from seqdsl.vocabulary.publishing import publish

publish(globals(), "Callback", "LearningRateScheduler")
