"""The flag that every benchmark on real data takes."""

import argparse
from pathlib import Path


def parser_for(description: str, *, needs_data: bool = False) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="FOLDER",
        required=needs_data,
        help="real data: NAME.parquet files with the target last, and awkward files in messy/",
    )
    return parser
