"""Four core workloads on Dask DataFrame, two worker processes.

The arguments and output are those of jobs/workload.ts.
"""
import json
import shutil
import sys
import time

import dask
import dask.dataframe as dd
from dask.distributed import Client

data, outputs, _scale, runs, *names = sys.argv[1:]


def orders():
    return dd.read_csv(f"{data}/orders.csv", usecols=["customer", "cents"], blocksize="40MB")


def lines(name):
    return dd.read_csv(f"{data}/{name}", sep="\t", names=["line"], blocksize="40MB", na_filter=False)


def count_and_max(series):
    return " ".join(str(value) for value in dask.compute(series.count(), series.max()))


def wordcount(_out):
    return count_and_max(lines("text.txt").line.str.split(" ").explode().value_counts())


def aggregate(_out):
    return count_and_max(orders().groupby("customer").cents.sum())


def join(_out):
    customers = dd.read_csv(f"{data}/customers.csv", usecols=["id", "country"], na_filter=False)
    return count_and_max(orders().merge(customers, left_on="customer", right_on="id").groupby("country").cents.sum())


def sort(out):
    rows = lines("records.txt")
    rows.assign(key=rows.line.str[:10]).sort_values("key")[["line"]].to_csv(f"{out}/part-*", index=False, header=False)


if __name__ == "__main__":
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit="8GB"):
        for name in names:
            out, seconds, answers = f"{outputs}/{name}", [], []
            for _ in range(int(runs)):
                shutil.rmtree(out, ignore_errors=True)
                start = time.perf_counter()
                answers.append(str(globals()[name](out)))
                seconds.append(round(time.perf_counter() - start, 3))
            print(json.dumps({"workload": name, "answers": answers, "seconds": seconds}), flush=True)
