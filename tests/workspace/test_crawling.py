import itertools
import os
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.samples import write
from trainlint.workspace.crawling import MAX_DEPTH, Crawl, Want


class Entry(NamedTuple):
    name: str
    is_folder: bool

    def is_dir(self, follow_symlinks):
        return self.is_folder

    def is_symlink(self):
        return False

    def is_file(self):
        return not self.is_folder


def crawled(folder):
    def want(path):
        return Want.YES if path.suffix in (".py", ".log", ".pt") else Want.NO

    crawl = Crawl(want, lambda path, is_folder: False, lambda: None)
    crawl.run(folder)
    return crawl


def numbered(form, count):
    return lambda: (form.format(number) for number in range(count))


def words():
    return map("".join, itertools.product("ghijkmnpqz", repeat=3))


@pytest.mark.parametrize(
    ("levels", "most"),
    [
        ([numbered("{}.jpg", 10**6)], 101_000),
        ([numbered("n{:08}", 1000), numbered("{}.JPEG", 1000)], 22_000),
        ([words, numbered("{}.json", 1000)], 22_000),
        ([numbered("class_{}", 1000), numbered("{}.pt", 1000)], 22_000),
        ([numbered("scene{}", 50_000), numbered("{}.png", 20)], 55_000),
        ([numbered("{:02x}", 256), numbered("{:02x}", 256), numbered("{}.png", 15)], 75_000),
        ([*[numbered("{}", 10)] * 4, numbered("{}.png", 100)], 180_000),
    ],
    ids=["flat", "classes", "named-classes", "tensors", "small-folders", "hashed", "deep"],
)
def test_a_million_samples_are_not_crawled_and_what_is_beside_them_is_found(tmp_path, monkeypatch, levels, most):
    write(tmp_path, {"data/train.py": "", "data/logs/run.log": "", "data/samples/.keep": "", "z/eval.py": ""})
    samples, scandir, seen = tmp_path / "data/samples", os.scandir, itertools.count()
    among = {"prepare.py": False, "logs": True} if len(levels) > 1 else {}

    @contextmanager
    def listing(folder):
        if not Path(folder).is_relative_to(samples):
            yield list(scandir(folder))
        elif folder == samples / "logs":
            yield [Entry("prepare.log", False)]
        else:
            depth = len(folder.relative_to(samples).parts)
            entries = (Entry(name, depth < len(levels) - 1) for name, _ in zip(levels[depth](), seen, strict=False))
            yield itertools.chain(entries, map(Entry._make, among.items() if depth == 0 else ()))

    monkeypatch.setattr(os, "scandir", listing)
    crawl = crawled(tmp_path)
    inside = {"prepare.py", "prepare.log"} if among else set()
    assert {path.name for path in crawl.files} == {"train.py", "run.log", "eval.py"} | inside
    assert next(seen) < most and samples in crawl.datasets


def test_many_runs_are_no_dataset_though_most_have_no_log(tmp_path):
    for number in range(1200):
        (tmp_path / f"run{number}").mkdir()
    write(tmp_path, {f"run{number}/train.log": "" for number in range(0, 1200, 50)})
    crawl = crawled(tmp_path)
    assert (len(crawl.files), crawl.datasets) == (24, [])


def test_depth_has_a_limit(tmp_path):
    write(tmp_path, {"d/" * MAX_DEPTH + "a.py": "", "d/" * MAX_DEPTH + "d/b.py": ""})
    crawl = crawled(tmp_path)
    assert ([path.name for path in crawl.files], len(crawl.too_deep)) == (["a.py"], 1)
