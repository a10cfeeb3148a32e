"""The sweep on DuckDB and Polars: ENGINE DATA OUT RUNS RECORDS file|memory CASE...

A case that an engine has no counterpart of is left out. Most queries stream into the digest of
sweep.h, as Vonk's do. Those in STORED are stored first, since an optimiser would otherwise drop
their work, and their digest is taken after the clock has stopped.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl

KEY_COLUMNS = {
    "doubles": {"k": "DOUBLE"},
    "words": {"k": "VARCHAR"},
    "long": {"k": "VARCHAR"},
    "struct": {"n": "INTEGER", "k": "VARCHAR"},
}
SORTS = {"sort_by_key", "sort_descending", "sort", "sort_by"}
STORED = SORTS | {"collect", "count_by_key"}
CODECS = {"save_text": "uncompressed", "save_gzip": "gzip", "save_zstd": "zstd"}
SUFFIXES = {"save_gzip": ".gz", "save_zstd": ".zst"}


@dataclass
class Case:
    operation: str
    folder: Path
    out: str
    records: int
    from_memory: bool

    @property
    def keys(self) -> dict[str, str]:
        return KEY_COLUMNS.get(self.folder.name, {"k": "BIGINT"})


def ordered_digest(operation: str, weights: Any, values: Any) -> tuple[int, int]:
    weights = weights.astype(np.uint64)
    order = np.dot(weights, np.arange(len(weights), dtype=np.uint64)) if operation in SORTS else 0
    return len(weights), (int(weights.sum()) + int(values.sum()) + int(order)) % 2**64


# Each gives the key's columns and v. {k} stands for the key's columns.
BOTH = "coalesce(l.v, 0) + coalesce(r.v, 0) v"
ONES = "SELECT {k}, (v < 1000)::BIGINT v FROM"
SQL = {
    "text_file": "FROM l",
    "range": "SELECT 0 k, range v FROM range({n})",
    "whole_text_files": "SELECT 0 k, strlen(content) v FROM read_text({files})",
    "binary_files": "SELECT 0 k, octet_length(content) v FROM read_blob({files})",
    "map": "SELECT v k, k & 65535 v FROM l",
    "filter": "FROM l WHERE v % 2 = 0",
    "map_partitions": "FROM l WHERE v % 2 = 0",
    "flat_map": "SELECT {k}, unnest([v, v]) v FROM l",
    "flat_map_values": "SELECT {k}, unnest([v, v]) v FROM l",
    "map_values": "SELECT {k}, 3 * v v FROM l",
    "key_by": "SELECT 3 * v k, v FROM l",
    "keys": "SELECT 0 k, k v FROM l",
    "union": "FROM l UNION ALL FROM r",
    "sample": "FROM l USING SAMPLE 10 PERCENT (bernoulli)",
    "take_sample": "FROM l USING SAMPLE 100 ROWS",
    "zip_with_index": "SELECT k, row_number() OVER () - 1 v FROM l",
    "cartesian": "FROM range({n} // 100) a(k), range(100) b(v)",
    "reduce_by_key": "SELECT {k}, sum(v) v FROM l GROUP BY ALL",
    "fold_by_key": "SELECT {k}, max(v) v FROM l GROUP BY ALL",
    "combine_by_key": "SELECT {k}, count(*) + sum(v) v FROM l GROUP BY ALL",
    "aggregate_by_key": "SELECT {k}, count(*) + sum(v) v FROM l GROUP BY ALL",
    "group_by_key": "SELECT {k}, list_sum(list(v)) v FROM l GROUP BY ALL",
    "cogroup": "SELECT {k}, coalesce(list_sum(a), 0) + coalesce(list_sum(b), 0) v "
    "FROM (SELECT {k}, list(v) a FROM l GROUP BY ALL) "
    "FULL JOIN (SELECT {k}, list(v) b FROM r GROUP BY ALL) USING ({k})",
    "join": "SELECT {k}, l.v + r.v v FROM l JOIN r USING ({k})",
    "join_small_to_large": "SELECT {k}, l.v + r.v v FROM r JOIN l USING ({k})",
    "left_outer_join": "SELECT {k}, " + BOTH + " FROM l LEFT JOIN r USING ({k})",
    "right_outer_join": "SELECT {k}, " + BOTH + " FROM l RIGHT JOIN r USING ({k})",
    "full_outer_join": "SELECT {k}, " + BOTH + " FROM l FULL JOIN r USING ({k})",
    "subtract_by_key": "FROM l ANTI JOIN r USING ({k})",
    "distinct": f"SELECT DISTINCT * FROM ({ONES} l)",
    "intersection": f"{ONES} l INTERSECT {ONES} r",
    "subtract": f"FROM ({ONES} l) ANTI JOIN ({ONES} r) USING ({{k}}, v)",
    "sort_by_key": "FROM l ORDER BY {k}",
    "sort_by": "FROM l ORDER BY {k}",
    "sort_descending": "FROM l ORDER BY {k} DESC",
    "sort": "FROM l ORDER BY ALL",
    "collect": "FROM l",
    "take": "FROM l LIMIT 100",
    "top": "FROM l ORDER BY ALL DESC LIMIT 100",
    "take_ordered": "FROM l ORDER BY ALL LIMIT 10000",
    "lookup": "FROM l WHERE k = 7",
    "count_by_key": "SELECT k, count(*) v FROM l GROUP BY k",
    "count_by_value": "SELECT l.v k, count(*) v FROM l GROUP BY l.v",
    "histogram": "SELECT 0 k, bin * count(*) v FROM (SELECT v // 100 bin FROM l) GROUP BY bin",
}
SQL_NUMBERS = {
    "count": "count(*)",
    "count_approx_distinct": "approx_count_distinct(k)",
    "reduce": "sum(v)",
    "fold": "sum(v)",
    "tree_reduce": "sum(v)",
    "max": "max(k)",
    "stats": "(sum(v) + min(v) + max(v) + floor(var_pop(v)))::BIGINT",
}


def quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def duck_weight(keys: dict[str, str]) -> str:
    weights = {"BIGINT": "(k & 65535)", "DOUBLE": "(k > 0)::INT", "VARCHAR": "strlen(k)"}
    return " + ".join(weights.get(kind, name) for name, kind in keys.items())


def duck(case: Case, db: Any) -> tuple[float, tuple[int, int]] | None:
    name, keys = case.operation, ", ".join(case.keys)
    if name not in {*SQL, *SQL_NUMBERS, *CODECS} or case.folder.name in {"bzip2", "deflate"}:
        return None
    columns = {**case.keys, "v": "BIGINT"}
    options = f"columns={columns}, delim='\t', quote='', escape='', header=false, auto_detect=false"
    db.execute(f"SET preserve_insertion_order = {name in SORTS | {'collect', 'take'}}")
    db.execute("DROP TABLE IF EXISTS result")
    for table, side in [("l", "left"), ("r", "right")]:
        source = f"read_csv({quoted(case.folder / side / '*')}, {options})"
        kind = "TABLE" if case.from_memory else "VIEW"
        db.execute(f"CREATE OR REPLACE {kind} {table} AS FROM {source}")
    start = time.perf_counter()
    if name in SQL_NUMBERS:
        result = db.execute(f"SELECT 1, {SQL_NUMBERS[name]} FROM l").fetchone()
        return time.perf_counter() - start, result
    if name in CODECS:
        out = quoted(case.out + SUFFIXES.get(name, ""))
        db.execute(f"COPY l TO {out} (HEADER false, COMPRESSION {CODECS[name]})")
        seconds = time.perf_counter() - start
        saved = f"read_csv({out}, columns={columns}, header=false, auto_detect=false)"
        return seconds, db.execute(f"SELECT count(*), sum(v) FROM {saved}").fetchone()
    query = SQL[name].format(k=keys, n=case.records, files=quoted(case.folder / "left" / "*"))
    weight = duck_weight(case.keys)
    if name in STORED:
        db.execute(f"CREATE TABLE result AS {query}")
        seconds = time.perf_counter() - start
        rows = db.execute(f"SELECT {weight} w, v FROM result").fetchnumpy()
        return seconds, ordered_digest(name, rows["w"], rows["v"])
    result = db.execute(
        f"SELECT count(*), coalesce(sum({weight} + v), 0) FROM ({query})"
    ).fetchone()
    return time.perf_counter() - start, result


Frame = pl.LazyFrame
K, V = pl.col("k"), pl.col("v")
ZERO = pl.lit(0, pl.Int64)


def joined(how: Any) -> Callable[[Frame, Frame, list[str]], Frame]:
    both = V.fill_null(0) + pl.col("v_right").fill_null(0)
    return lambda a, b, k: a.join(b, k, how, coalesce=True).with_columns(v=both)


def ones(pairs: Frame) -> Frame:
    return pairs.with_columns(v=(V < 1000).cast(pl.Int64))


def grouped(pairs: Frame, keys: list[str]) -> Frame:
    return pairs.group_by(keys).agg(V).with_columns(V.list.sum())


POLARS: dict[str, Callable[[Frame, Frame, list[str]], Frame]] = {
    "text_file": lambda a, b, k: a,
    "map": lambda a, b, k: a.select(k=V, v=K & 65535),
    "filter": lambda a, b, k: a.filter(V % 2 == 0),
    "map_partitions": lambda a, b, k: a.filter(V % 2 == 0),
    "flat_map": lambda a, b, k: a.with_columns(pl.concat_list(V, V)).explode("v"),
    "flat_map_values": lambda a, b, k: a.with_columns(pl.concat_list(V, V)).explode("v"),
    "map_values": lambda a, b, k: a.with_columns(V * 3),
    "key_by": lambda a, b, k: a.with_columns(k=V * 3),
    "keys": lambda a, b, k: a.select(k=ZERO, v=K),
    "union": lambda a, b, k: pl.concat([a, b]),
    "zip_with_index": lambda a, b, k: a.drop("v").with_row_index("v"),
    "reduce_by_key": lambda a, b, k: a.group_by(k).agg(V.sum()),
    "fold_by_key": lambda a, b, k: a.group_by(k).agg(V.max()),
    "combine_by_key": lambda a, b, k: a.group_by(k).agg(V.sum() + pl.len()),
    "aggregate_by_key": lambda a, b, k: a.group_by(k).agg(V.sum() + pl.len()),
    "group_by_key": lambda a, b, k: grouped(a, k),
    "cogroup": lambda a, b, k: joined("full")(grouped(a, k), grouped(b, k), k),
    "join": joined("inner"),
    "join_small_to_large": lambda a, b, k: joined("inner")(b, a, k),
    "left_outer_join": joined("left"),
    "right_outer_join": joined("right"),
    "full_outer_join": joined("full"),
    "subtract_by_key": lambda a, b, k: a.join(b, k, "anti"),
    "distinct": lambda a, b, k: ones(a).unique(),
    "intersection": lambda a, b, k: ones(a).join(ones(b), [*k, "v"], "semi").unique(),
    "subtract": lambda a, b, k: ones(a).join(ones(b), [*k, "v"], "anti"),
    "sort_by_key": lambda a, b, k: a.sort(k),
    "sort_by": lambda a, b, k: a.sort(k),
    "sort_descending": lambda a, b, k: a.sort(k, descending=True),
    "sort": lambda a, b, k: a.sort([*k, "v"]),
    "collect": lambda a, b, k: a,
    "take": lambda a, b, k: a.head(100),
    "top": lambda a, b, k: a.top_k(100, by=[*k, "v"]),
    "take_ordered": lambda a, b, k: a.sort([*k, "v"]).head(10000),
    "lookup": lambda a, b, k: a.filter(K == 7),
    "count_by_key": lambda a, b, k: a.group_by(k).len("v"),
    "count_by_value": lambda a, b, k: a.select(k=V).group_by("k").len("v"),
    "histogram": lambda a, b, k: a.group_by(k=V // 100).len().select(k=ZERO, v=K * pl.col("len")),
}
POLARS_NUMBERS = {
    "count": pl.len(),
    "count_approx_distinct": K.approx_n_unique(),
    "reduce": V.sum(),
    "fold": V.sum(),
    "tree_reduce": V.sum(),
    "max": K.max(),
    "stats": (V.sum() + V.min() + V.max() + V.var(0).floor()).cast(pl.Int64),
}
POLARS_TYPES = {"BIGINT": pl.Int64, "INTEGER": pl.Int32, "DOUBLE": pl.Float64, "VARCHAR": pl.String}


def polars_weight(keys: dict[str, str]) -> pl.Expr:
    weights = {"BIGINT": K & 65535, "DOUBLE": K > 0, "VARCHAR": K.str.len_bytes()}
    weight = weights[keys["k"]].cast(pl.Int64)
    return weight + pl.col("n") if "n" in keys else weight


def polars(case: Case, _: object) -> tuple[float, tuple[int, int]] | None:
    name = case.operation
    if name not in {*POLARS, *POLARS_NUMBERS, *CODECS} or case.folder.name == "bzip2":
        return None
    schema = {key: POLARS_TYPES[kind] for key, kind in {**case.keys, "v": "BIGINT"}.items()}
    options: dict[str, Any] = {"has_header": False, "schema": schema, "quote_char": None}
    left, right = (
        pl.scan_csv(case.folder / side / "*", separator="\t", **options)
        for side in ["left", "right"]
    )
    if case.from_memory:
        left, right = left.collect().lazy(), right.collect().lazy()
    start = time.perf_counter()
    if name in POLARS_NUMBERS:
        number = left.select(POLARS_NUMBERS[name]).collect().item()
        return time.perf_counter() - start, (1, number)
    if name in CODECS:
        out, codec = case.out + SUFFIXES.get(name, ""), CODECS[name]
        left.sink_csv(out, include_header=False, compression=codec)  # type: ignore[call-overload]
        seconds = time.perf_counter() - start
        return seconds, pl.scan_csv(out, **options).select(pl.len(), V.sum()).collect().row(0)
    query, weight = POLARS[name](left, right, list(case.keys)), polars_weight(case.keys)
    if name in STORED:
        rows = query.collect()
        seconds = time.perf_counter() - start
        weights = rows.select(weight).to_series().to_numpy()
        return seconds, ordered_digest(name, weights, rows["v"].to_numpy())
    result = query.select(pl.len(), sum=(weight + V).sum()).collect().row(0)
    return time.perf_counter() - start, result


def main(
    engine: str, data: str, out: str, runs: str, records: str, start: str, *cases: str
) -> None:
    measure, db = {"duckdb": duck, "polars": polars}[engine], duckdb.connect()
    for name in cases:
        operation, folder = name.split("/")
        for run in range(int(runs)):
            path = f"{out}/{operation}-{folder}-{run}.csv"
            case = Case(operation, Path(data, folder), path, int(records), start == "memory")
            if figures := measure(case, db):
                seconds, (count, total) = figures
                print(f"{name} {seconds:.6f} {count},{total % 2**64}", flush=True)
            for saved in Path(out).iterdir():
                saved.unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
