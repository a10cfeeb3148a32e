"""Rank the texts of a folder by TF-IDF: vonk submit search.py FOLDER WORD..."""

import math
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from operator import add

from pyspark import SparkContext


def postings(file: tuple[str, str]) -> Iterator[tuple[str, tuple[str, float]]]:
    """Yield (word, (name, the word's share of the text)) for each different word."""
    url, text = file
    words = re.findall(r"\w+", text.casefold())
    for word, count in Counter(words).items():
        yield word, (os.path.basename(url), count / len(words))


folder, *query = sys.argv[1:]
with SparkContext(appName="search") as sc:
    files = sc.wholeTextFiles(folder)
    total = files.count()
    index = files.flatMap(postings).groupByKey().mapValues(list).cache()
    wanted = sc.broadcast({word.casefold() for word in query})
    hits = index.filter(lambda entry: entry[0] in wanted.value).values()
    scores = hits.flatMap(lambda found: [(n, tf * math.log(total / len(found))) for n, tf in found])
    for name, score in scores.reduceByKey(add).takeOrdered(10, key=lambda s: (-s[1], s[0])):
        print(f"{score:.6f} {name}")
