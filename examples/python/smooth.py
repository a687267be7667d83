"""Print a moving average of a CSV file's points: smooth.py FILE WINDOW."""

import csv
import statistics
import sys


def main(path: str, window: int) -> None:
    with open(path, newline="") as file:
        points = [(float(row["x"]), float(row["y"])) for row in csv.DictReader(file)]
    print("x,y")
    for index, (x, _) in enumerate(points):
        # The window narrows at the ends, so that it stays centred.
        reach = min(window // 2, index, len(points) - 1 - index)
        near = points[index - reach : index + reach + 1]
        print(f"{x},{statistics.fmean(y for _, y in near)}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
