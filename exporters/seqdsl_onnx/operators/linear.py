"""Rules for matrix products."""

from seqdsl_onnx.graph import Value, apply
from seqdsl_onnx.operators.table import rule


@rule("addmm")
def product_plus(out: Value, addend: Value | None, a: Value, b: Value) -> Value:
    """Gemm reads a transposed matrix in place."""
    flipped_a, flipped_b = a.made_by("Transpose"), b.made_by("Transpose")
    return apply(
        "Gemm",
        flipped_a.source if flipped_a else a,
        flipped_b.source if flipped_b else b,
        *([addend] if addend else []),
        transA=int(bool(flipped_a)),
        transB=int(bool(flipped_b)),
    )


@rule("mm")
def product(out: Value, a: Value, b: Value) -> Value:
    return product_plus(out, None, a, b)


@rule("bmm")
def products(out: Value, a: Value, b: Value) -> Value:
    if (spread := a.made_by("Expand")) and spread.source.shape == a.shape[1:]:
        a = spread.source  # MatMul broadcasts, without a copy for each member.
    return apply("MatMul", a, b)
