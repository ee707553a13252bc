"""The layers. Each is a declaration here and a module of the same name in `seqdsl.nn`."""

from seqdsl.layers.activation import *
from seqdsl.layers.base import *
from seqdsl.layers.blocks import *
from seqdsl.layers.convolution import *
from seqdsl.layers.core import *
from seqdsl.layers.merging import *
from seqdsl.layers.noise import *
from seqdsl.layers.normalization import *
from seqdsl.layers.pooling import *
from seqdsl.layers.reshaping import *
from seqdsl.vocabulary.publishing import publish

# Keras's second names.
InputLayer = Input
Convolution1D, Convolution2D = Conv1D, Conv2D
MaxPool1D, MaxPool2D = MaxPooling1D, MaxPooling2D
AvgPool1D, AvgPool2D = AveragePooling1D, AveragePooling2D
GlobalMaxPool1D, GlobalMaxPool2D = GlobalMaxPooling1D, GlobalMaxPooling2D
GlobalAvgPool1D, GlobalAvgPool2D = GlobalAveragePooling1D, GlobalAveragePooling2D


publish(globals(), "add", "multiply", "average", "concatenate")
