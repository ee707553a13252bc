"""Keras's names, so that one which seqdsl lacks is not mistaken for a typing error."""

_KERAS = {
    "function": """
        clone_model get_config get_file model_from_json normalize pad_sequences plot_model
        predict_on_batch test_on_batch to_json train_on_batch trainable_weights
    """,
    "module": "applications backend constraints ops preprocessing random saving wrappers",
    "short name": "cosine_similarity kld logcosh mape msle",
    "layer": """
        ActivityRegularization AdaptiveAveragePooling1D AdaptiveAveragePooling2D
        AdaptiveAveragePooling3D AdaptiveMaxPooling1D AdaptiveMaxPooling2D AdaptiveMaxPooling3D
        AdditiveAttention AlphaDropout Attention AugMix AutoContrast AveragePooling3D AvgPool3D
        Bidirectional CategoryEncoding CenterCrop ContrastLimitedAdaptiveHistogramEqualization
        Conv1DTranspose Conv2DTranspose Conv3D Conv3DTranspose ConvLSTM1D ConvLSTM2D ConvLSTM3D
        Convolution1DTranspose Convolution2DTranspose Convolution3D Convolution3DTranspose
        Cropping1D Cropping2D Cropping3D CutMix DepthwiseConv1D DepthwiseConv2D Discretization Dot
        EinsumDense Equalization FlaxLayer GRU GRUCell GaussianDropout GlobalAveragePooling3D
        GlobalAvgPool3D GlobalMaxPool3D GlobalMaxPooling3D GroupNormalization GroupQueryAttention
        GroupedQueryAttention HashedCrossing Hashing Identity InputSpec IntegerLookup JaxLayer
        LSTM LSTMCell Lambda Masking MaxNumBoundingBoxes MaxPool3D MaxPooling3D Maximum
        MelSpectrogram Minimum MixUp Mosaic MultiHeadAttention Permute Pipeline RMSNormalization
        RNN RandAugment RandomBrightness RandomColorDegeneration RandomColorJitter RandomContrast
        RandomCrop RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur
        RandomGrayscale RandomHue RandomInvert RandomPerspective RandomPosterization
        RandomRotation RandomSaturation RandomSharpness RandomShear RandomTranslation RandomZoom
        RepeatVector Resizing ReversibleEmbedding STFTSpectrogram SeparableConv1D SeparableConv2D
        SeparableConvolution1D SeparableConvolution2D SimpleRNN SimpleRNNCell Solarization
        SpatialDropout1D SpatialDropout2D SpatialDropout3D SpectralNormalization StackedRNNCells
        StringLookup Subtract TFSMLayer TernaryDense TextVectorization TimeDistributed
        TorchModuleWrapper UnitNormalization UpSampling1D UpSampling2D UpSampling3D Wrapper
        ZeroPadding1D ZeroPadding2D ZeroPadding3D
    """,
    "optimizer": """
        Adadelta Adafactor Adamax Ftrl Lamb Lion LossScaleOptimizer MultiOptimizer Muon
        OptimizerMap ScheduleFreeAdamW
    """,
    "schedule": """
        CosineDecayRestarts InverseTimeDecay LearningRateSchedule PiecewiseConstantDecay
        PolynomialDecay
    """,
    "loss": """
        CTC CategoricalGeneralizedCrossEntropy CategoricalHinge Circle CosineSimilarity Dice Hinge
        KLDivergence LogCosh MeanAbsolutePercentageError MeanSquaredLogarithmicError
        SparseCategoricalFocalCrossentropy SquaredHinge Tversky
    """,
    "metric": """
        Accuracy BinaryIoU ConcordanceCorrelation FBetaScore FalseNegatives FalsePositives IoU
        LogCoshError Mean MeanIoU MeanMetricWrapper OneHotIoU OneHotMeanIoU PearsonCorrelation
        PrecisionAtRecall RecallAtPrecision SensitivityAtSpecificity SpecificityAtSensitivity Sum
        TrueNegatives TruePositives
    """,
    "callback": """
        BackupAndRestore CallbackList LambdaCallback TerminateOnNaN
        OrbaxCheckpoint ProgbarLogger RemoteMonitor SwapEMAWeights
    """,
    "initializer": """
        Identity IdentityInitializer OrthogonalInitializer STFT STFTInitializer
    """,
    "regularizer": """
        OrthogonalRegularizer
    """,
    "constraint": """
        Constraint MaxNorm MinMaxNorm NonNeg UnitNorm
    """,
    "activation": """
        celu glu hard_shrink hard_tanh log_sigmoid soft_shrink sparse_plus sparse_sigmoid
        sparsemax squareplus tanh_shrink threshold
    """,
}


def lacking(name: str) -> str | None:
    """A sentence that says so, if `name` means something in Keras. Call it for unknown names."""
    plain = name.replace("_", "").lower()
    for kind, names in _KERAS.items():
        if plain in names.replace("_", "").lower().split():
            return f"seqdsl does not have Keras's {kind} {name!r}"
    return None
