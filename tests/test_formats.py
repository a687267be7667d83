"""Random tables that pyarrow and NumPy write are read back equal. RESPLINE names the program."""

import json
import os
import random
import subprocess
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

TRIALS = 300
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
OTHERS = [pa.bool_(), pa.string(), pa.large_string(), pa.date32(), pa.timestamp("us"), pa.duration("ms")]
LEAVES = [*(pa.from_numpy_dtype(np.dtype(name)) for name in INTEGERS + FLOATS), *OTHERS, pa.decimal128(9, 2)]


def random_field(rng, name, depth):
    form = rng.choice(["leaf", "leaf", "struct", "list", "map"]) if depth else "leaf"
    if form == "struct":
        kind = pa.struct([random_field(rng, f"f{i}", depth - 1) for i in range(rng.randint(1, 3))])
    elif form == "list":
        kind = pa.list_(random_field(rng, "item", depth - 1))
    elif form == "map":
        kind = pa.map_(pa.string(), random_field(rng, "value", depth - 1))
    else:
        kind = rng.choice(LEAVES)
    return pa.field(name, kind, nullable=rng.random() < 0.6)


def random_value(rng, field):
    kind = field.type
    if field.nullable and rng.random() < 0.3:
        return None
    if pa.types.is_struct(kind):
        return {child.name: random_value(rng, child) for child in kind}
    if pa.types.is_map(kind):
        return [(f"k{i}", random_value(rng, kind.item_field)) for i in range(rng.randint(0, 2))]
    if pa.types.is_list(kind):
        return [random_value(rng, kind.value_field) for _ in range(rng.randint(0, 3))]
    if pa.types.is_integer(kind):
        limits = np.iinfo(kind.to_pandas_dtype())
        return rng.choice([limits.min, limits.max, rng.randint(0, 100)])
    if pa.types.is_floating(kind):
        return kind.to_pandas_dtype()(rng.gauss(0, 1) * 10 ** rng.randint(-4, 3))
    moment = datetime(rng.randint(1, 9999), 2, 28, 23, 59, rng.randint(0, 59), 123456)
    choices = [rng.random() < 0.5, rng.choice(["", "é", 'a"b']), "long " * 9, moment.date(), moment]
    choices += [timedelta(milliseconds=rng.randint(-9999, 9999)), Decimal(rng.randint(-999, 999)) / 100]
    return choices[[*OTHERS, pa.decimal128(9, 2)].index(kind)]


def check_value(found, wanted, kind):
    if wanted is None or found is None:
        assert found is wanted
    elif pa.types.is_struct(kind):
        for child in kind:
            check_value(found[child.name], wanted[child.name], child.type)
    elif pa.types.is_map(kind):
        for entry, (key, value) in zip(found, wanted, strict=True):
            assert entry["key"] == key
            check_value(entry["value"], value, kind.item_type)
    elif pa.types.is_list(kind):
        for pair in zip(found, wanted, strict=True):
            check_value(*pair, kind.value_type)
    elif pa.types.is_integer(kind):
        assert int(found) == wanted
    elif pa.types.is_floating(kind):
        assert kind.to_pandas_dtype()(found) == wanted
    elif isinstance(wanted, timedelta):
        assert found == wanted.total_seconds()
    else:
        assert found == (
            str(wanted) if isinstance(wanted, date) else float(wanted) if isinstance(wanted, Decimal) else wanted
        )


def check_column(table, name, kind, values):
    if pa.types.is_struct(kind):
        for child in kind:
            check_column(table, f"{name}.{child.name}", child.type, [value and value[child.name] for value in values])
        return
    for found, wanted in zip(table[name].to_pylist(), values, strict=True):
        check_value(json.loads(found) if found and pa.types.is_nested(kind) else found, wanted, kind)


def read_all(folder, names):
    stages = {f"s{i}": {"uses": "read", "with": {"file": name}, "publish": f"out/{i}"} for i, name in enumerate(names)}
    (folder / "pipeline.yaml").write_text(json.dumps({"stages": stages}))
    ran = subprocess.run([os.environ["RESPLINE"], "run"], cwd=folder, capture_output=True, text=True, check=False)
    assert ran.returncode == 0 and "warning" not in ran.stderr, ran.stderr
    return [pq.read_table(folder / f"out/{i}/table.parquet") for i in range(len(names))]


def test_parquet_from_pyarrow_reads_back_equal(tmp_path):
    written = {}
    for seed in range(TRIALS):
        rng = random.Random(seed)
        schema = pa.schema(random_field(rng, f"c{i}", rng.randint(0, 3)) for i in range(4))
        count = rng.randint(1, 40)
        columns = {field.name: [random_value(rng, field) for _ in range(count)] for field in schema}
        pq.write_table(
            pa.table(columns, schema),
            tmp_path / f"{seed}.parquet",
            row_group_size=rng.choice([3, 100]),
            write_batch_size=2,
            data_page_size=rng.choice([1, 1 << 20]),
            data_page_version=rng.choice(["1.0", "2.0"]),
            compression=rng.choice(["none", "snappy", "gzip", "zstd", "lz4", "brotli"]),
            use_dictionary=rng.random() < 0.5,
            use_compliant_nested_type=rng.random() < 0.5,
            use_deprecated_int96_timestamps=rng.random() < 0.3,
        )
        written[f"{seed}.parquet"] = schema, columns
    for table, (name, (schema, columns)) in zip(read_all(tmp_path, list(written)), written.items(), strict=True):
        print(name, schema)
        for field in schema:
            check_column(table, field.name, field.type, columns[field.name])


def test_arrays_from_numpy_read_back_equal(tmp_path):
    rng = np.random.default_rng(0)
    arrays = []
    for name in [*INTEGERS, *FLOATS, "bool", "U5"]:
        for order in "<>":
            values = rng.normal(size=(5, 3)) * 40
            matrix = (values if name in FLOATS else values.astype(int)).astype(np.dtype(name).newbyteorder(order))
            arrays += [matrix, np.asfortranarray(matrix), matrix[:, 0], np.array(matrix[0, 0])]
    records = np.array(
        [(1, 0.5, "é"), (-2, 0.1, "")], np.dtype([("n", "i1"), ("loss (val)", "f4"), ("k", "U2")], align=True)
    )
    for index, array in enumerate([*arrays, records]):
        np.save(tmp_path / f"{index}.npy", array)
    *tables, of_records = read_all(tmp_path, [f"{index}.npy" for index in range(len(arrays) + 1)])
    for table, array in zip(tables, arrays, strict=True):
        columns = [np.array(column.to_pylist(), dtype=object).astype(array.dtype) for column in table.columns]
        assert np.array_equal(np.column_stack(columns).reshape(array.shape), array), array.dtype
    assert of_records.to_pydict() == {"n": [1, -2], "loss (val)": [0.5, 0.1], "k": ["é", ""]}
