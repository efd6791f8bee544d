import gzip
import json
import subprocess
import sys

import pytest

from tests.checkpoints.support import WHOLE, verdict

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1234567\n"


def changed(data, at):
    return data[:at] + bytes([data[at] ^ 0x40]) + data[at + 1 :]


@pytest.mark.parametrize("name", WHOLE)
@pytest.mark.parametrize("thorough", [True, False])
def test_a_whole_file_is_whole_and_every_cut_is_found(real, name, thorough):
    data = real[name]
    whole = verdict(name, data, thorough=thorough)
    assert whole.rule is None
    assert str(whole.message).startswith(" is a complete")
    for length in [*range(1, 40), *range(40, len(data), 97), len(data) - 1]:
        assert verdict(name, data[:length], thorough=thorough).rule == "checkpoint-truncated", length


@pytest.mark.parametrize("name", ["__0_0.distcp", "0_0.distcp"])
def test_a_part_of_a_distributed_checkpoint(real, name):
    whole = verdict(name, real[name])
    assert whole.rule is None and whole.was_read
    assert verdict(name, real[name][:-9], thorough=False).rule == "checkpoint-truncated"
    assert verdict(name, b"").rule is None


def test_paddles_tensors_for_inference(real):
    name, data = "a.pdiparams", real["inference.pdiparams"]
    whole = [cut for cut in range(1, len(data) + 1) if verdict(name, data[:cut]).rule != "checkpoint-truncated"]
    assert len(whole) == 9 and whole[-1] == len(data)  # a cut between two tensors cannot be seen
    assert all(verdict(name, data[:cut]).was_read for cut in whole)
    for other in (data[::-1], bytes(900), changed(data, 21)):
        assert verdict(name, other).rule is None and not verdict(name, other).was_read


def test_a_changed_byte_is_found_by_a_thorough_reading_only(real):
    data = changed(real["zip.pt"], 4000)
    assert verdict("a.pt", data).rule == "checkpoint-checksum"
    assert "`data/0`" in str(verdict("a.pt", data).message)
    assert verdict("a.pt", data, thorough=False).rule is None


def test_the_classes_named_are_those_that_torch_refuses(real):
    for name, refused in json.loads(real["refused.json"]).items():
        found = verdict(name, real[name])
        assert found.rule == ("checkpoint-needs-pickle" if refused else None), name
        assert all(f"{one.rpartition('.')[2]}`" in str(found.message) for one in refused), name


@pytest.mark.parametrize(
    ("data", "rule", "words"),
    [
        (b"", "checkpoint-empty", "is empty"),
        (POINTER, "checkpoint-lfs-pointer", "1,234,567 bytes"),
        (b"\n<!DOCTYPE html><title>Sign in</title>", "checkpoint-wrong-format", "web page"),
        (b"Entry not found", "checkpoint-wrong-format", "server's error"),
    ],
)
@pytest.mark.parametrize("name", ["a.pt", "a.pth.tar", "a.ckpt", "a.safetensors", "a.pdparams", "pytorch_model.bin"])
def test_placeholders(name, data, rule, words):
    assert verdict(name, data).rule == rule
    assert words in str(verdict(name, data).message)


@pytest.mark.parametrize(
    ("sample", "name", "words"),
    [
        ("model.safetensors", "a.pt", "is a safetensors file"),
        ("zip.pt", "a.safetensors", "is a PyTorch checkpoint"),
        ("old.pth", "a.pdparams", "is a PyTorch checkpoint"),
        ("plain.pt", "a.pt", "plain pickle"),
        ("arrays.npz", "a.pt", "NumPy archive"),
    ],
)
def test_another_format_under_the_name(real, sample, name, words):
    assert verdict(name, real[sample]).rule == "checkpoint-wrong-format"
    assert words in str(verdict(name, real[sample]).message)


@pytest.mark.parametrize(
    ("sample", "name"),
    [
        ("model.safetensors", "a.pdparams"),
        ("model.safetensors", "a.pdopt"),
        ("model.pdparams", "a.pth"),
        ("nested.pdparams", "a.pth"),
    ],
)
def test_what_paddle_saves_and_loads_under_a_name_is_in_order(real, sample, name):
    assert verdict(name, real[sample]).rule is None and "is a complete" in str(verdict(name, real[sample]).message)
    assert verdict(name, real[sample][:-1]).rule == "checkpoint-truncated"
    assert verdict(name, real[sample], loaded_by="torch").rule == "checkpoint-wrong-format"


def test_what_is_no_checkpoint_gets_nothing(real):
    for data in (b"", POINTER, bytes(600), bytes(range(256)), real["arrays.npz"][:90], gzip.compress(b"a")):
        assert verdict("train.bin", data).rule is None
    assert verdict("easy-install.pth", b"./src\n").rule is None
    assert verdict("train.bin", real["zip.pt"][:900]).rule == "checkpoint-truncated"
    assert verdict("train.bin", b"", loaded_by="torch").rule == "checkpoint-empty"


def test_shards(real):
    name, shard = "model.safetensors.index.json", real["model.safetensors"]
    index = json.dumps({"weight_map": {"a": "1.safetensors", "b": "2.safetensors", "c": "../3.safetensors"}}).encode()
    assert verdict(name, index, {"1.safetensors": shard, "2.safetensors": shard}).rule is None
    for thorough in (True, False):
        found = verdict(name, index, {"1.safetensors": shard}, thorough=thorough)
        assert (found.rule, "2.safetensors is missing" in str(found.message)) == ("checkpoint-shard-missing", True)
    assert verdict(name, index, {"1.safetensors": shard, "2.safetensors": shard[:-1]}).rule == "checkpoint-truncated"
    assert verdict(name, index, thorough=False).rule is None
    assert verdict(name, index[:-5]).rule == "checkpoint-wrong-format"


def trainlint(folder, *arguments):
    return subprocess.run([sys.executable, "-m", "trainlint", *arguments], cwd=folder, capture_output=True, text=True)


def test_a_shard_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "m.bin.index.json").write_text('{"weight_map": {"a": "1.bin"}}')
    (tmp_path / "1.bin").mkdir()
    said = trainlint(tmp_path, "check", "m.bin.index.json").stderr
    assert said == "trainlint: m.bin.index.json: cannot be read: its shard 1.bin: not a regular file\n"


def test_the_command_reads_a_named_file_in_full_and_a_folder_by_its_headers(real, tmp_path):
    files = {"whole.pt": real["zip.pt"], "changed.pt": changed(real["zip.pt"], 4000), "cut": real["zip.pt"][:999]}
    for name, data in (files | {"lfs.pth": POINTER, "tokens.bin": bytes(999)}).items():
        (tmp_path / name).write_bytes(data)
    whole = trainlint(tmp_path, "check", "whole.pt")
    assert (whole.returncode, whole.stdout) == (0, "")
    assert "whole.pt is a complete PyTorch checkpoint. Its checksums are correct." in whole.stderr
    named = trainlint(tmp_path, "check", "--format", "json", "changed.pt", "cut")
    places = [(f["path"], f["rule"], f["line"], f["column"]) for f in json.loads(named.stdout)]
    assert places == [("changed.pt", "checkpoint-checksum", 1, 1), ("cut", "checkpoint-truncated", 1, 1)]
    folder = trainlint(tmp_path, "check", "--format", "json")
    assert (folder.returncode, [f["path"] for f in json.loads(folder.stdout)]) == (1, ["lfs.pth"])


def test_an_output_folder_names_what_was_not_read_and_passes_over_trainers_own_files(real, tmp_path):
    files = {"training_args.bin": real["namespace.ckpt"], "odd.pt": b"some words", "tokens.bin": b"\1\2"}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    done = trainlint(tmp_path, "check")
    assert (done.stdout, done.stderr.splitlines()[:-1]) == ("", ["odd.pt is in a format that trainlint cannot check."])
    assert "checkpoint-needs-pickle" in trainlint(tmp_path, "check", "training_args.bin").stdout
