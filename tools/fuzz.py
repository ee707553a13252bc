"""Coverage-guided fuzzing: python tools/fuzz.py spec|table FOLDER [libFuzzer's options]

FOLDER keeps the corpus between runs, and gets any input that breaks a check of tests/fuzzing.py.
"""

import gzip
import sys
from pathlib import Path

import atheris

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))

with atheris.instrument_imports(include=["seqdsl"]):
    # The readers are otherwise loaded on first use, which is too late to instrument them.
    from seqdsl.tables import delimited, json_records, parquet, workbooks  # noqa: F401
    from tests.fuzzing import PIECES, check_spec_text, check_table_file


def spec_seeds() -> list[bytes]:
    return [*(path.read_bytes() for path in ROOT.glob("specs/*.seq")), " ".join(PIECES).encode()]


def table_seeds() -> list[bytes]:
    import pandas as pd

    days = ["31/12/2024", "1 Jan 2024 6:30 PM", "2024-02-03T10:00+01:00", "NA"]
    frame = pd.DataFrame(
        {"a": [1.5, 2, None, 4], "b": ["$1,200", "5%", "(3)", "?"], "day": days, "y": [*"pqpq"]}
    )
    texts = [
        frame.to_csv(),
        "Title\n\n" + frame.to_csv(sep=";", decimal=",", index=False) + "Total;;;\n",
        frame.to_json(orient="records", lines=True),
        *(frame.to_json(orient=form) for form in ("records", "columns", "split")),
    ]
    others = [texts[0].encode("utf-16"), gzip.compress(texts[0].encode()), frame.to_parquet()]
    return [*(text.encode() for text in texts), *others]


def main(kind: str, folder_name: str, *options: str) -> None:
    folder = Path(folder_name)
    (corpus := folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate({"spec": spec_seeds, "table": table_seeds}[kind]()):
        (corpus / f"seed-{number}").write_bytes(seed)

    def check(content: bytes) -> None:
        if kind == "spec":
            check_spec_text(content.decode(errors="replace"))
        else:
            (folder / "table").write_bytes(content)
            check_table_file(folder / "table")

    defaults = [f"-artifact_prefix={folder}/", "-max_total_time=120", "-timeout=10"]
    atheris.Setup([sys.argv[0], str(corpus), *defaults, *options], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
