"""Times the upload of one table in each format, and of very tall and very wide ones."""

import gzip
import io
import zipfile
from collections.abc import Callable, Iterator

import polars as pl

from server import WORK
from service import time_upload
from workloads import friedman, to_csv


def written(write: Callable[[io.BytesIO], object]) -> bytes:
    write(file := io.BytesIO())
    return file.getvalue()


def to_ods(frame: pl.DataFrame) -> bytes:
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = (
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in frame.iter_rows()
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="x">{"".join(rows)}</table:table>')
    return file.getvalue()


def files(seed: int, size: float) -> Iterator[tuple[str, bytes]]:
    data = friedman(210_000, 50, 0)(seed, size)
    csv = to_csv(data.x, data.y)
    frame, rows = pl.read_csv(csv), csv.partition(b"\n")[2]
    attributes = "".join(f"@attribute {name} numeric\n" for name in frame.columns)
    yield "CSV", csv
    yield "CSV, ten times the rows", csv + rows * 9
    yield "CSV of 20,000 columns", to_csv(friedman(530, 20_000, 0)(seed, size).x)
    yield "CSV with semicolons and decimal commas", csv.replace(b",", b";").replace(b".", b",")
    yield "Gzipped CSV", gzip.compress(csv, 1)
    yield "Aligned text", csv.replace(b",", b"  ")
    yield "JSON Lines", written(frame.write_ndjson)
    yield "ARFF", f"@relation r\n{attributes}@data\n".encode() + rows
    yield "Parquet", written(frame.write_parquet)
    yield "Excel, a tenth of the rows", written(frame[: len(frame) // 10].write_excel)
    yield "ODS, a tenth of the rows", to_ods(frame[: len(frame) // 10])


def report(seed: int, size: float) -> None:
    print("\n| Upload | File | Time | Peak memory |\n| --- | --- | --- | --- |")
    WORK.mkdir(exist_ok=True)
    path = WORK / "upload"
    for name, file in files(seed, size):
        megabytes = path.write_bytes(file) / 1e6
        seconds, peak = min(time_upload(path) for _ in range(2))
        print(f"| {name} | {megabytes:,.0f} MB | {seconds:.2f} s | {peak:,.0f} MB |", flush=True)
    path.unlink()
