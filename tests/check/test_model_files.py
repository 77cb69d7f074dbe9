import os

import numpy as np
import onnx
import pytest
from check_helpers import codes, model_of, verdicts
from onnx import TensorProto, numpy_helper

from onnxsplit import check_model
from onnxsplit.model import InputError, load_model
from onnxsplit.model.flatten import _Flattener


def weighted_model():
    model = model_of("""g (float[n, 600] x) => (float[] a) <int64[2] sizes = {100, 500}> {
        y = MatMul(x, w)
        a, b = Split<axis = 1>(y, sizes) }""")
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.array([100, 500]), "sizes"))
    model.graph.initializer.append(numpy_helper.from_array(np.eye(600, dtype="f"), "w"))
    return model


@pytest.fixture
def external(tmp_path):
    path = tmp_path / "a [b] é" / "m.onnx"
    path.parent.mkdir()
    onnx.save(weighted_model(), path, save_as_external_data=True, location="w", size_threshold=0)
    return path


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS"),
        (b"PK\x03\x04" + bytes(40), "zip archive"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"just some words\n", "not an ONNX model"),
        (b"\x08\x08", "no graph"),
        (weighted_model().SerializeToString()[:5000], "truncated"),
        (onnx.ModelProto(ir_version=8, graph={"name": "g"}).SerializeToString(), "no opset"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "m.onnx"
    path.write_bytes(content)
    with pytest.raises(ValueError, match=rf"m\.onnx: .*{cause}"):
        check_model(path)


def test_a_missing_file_and_a_wrong_argument(tmp_path):
    with pytest.raises(InputError, match=r"absent\.onnx: No such file"):
        check_model(tmp_path / "absent.onnx")
    with pytest.raises(TypeError, match="ModelProto or a path"):
        check_model(b"bytes")


def test_external_weights_and_sizes_are_read(check, external):
    report = check(external)
    assert (report.nodes[0].sizes, verdicts(report), report.findings) == ([100, 500], ["match"], [])


def test_loading_leaves_external_data_on_disk(external):
    assert load_model(external).proto.ByteSize() < 1000


def test_missing_and_truncated_external_data(external):
    os.truncate(external.with_name("w"), 1000)
    with pytest.raises(InputError, match=r"m\.onnx: external data file 'w' is truncated"):
        load_model(external)
    external.with_name("w").unlink()
    with pytest.raises(InputError, match=r"m\.onnx: external data file 'w' is missing"):
        load_model(external)


def test_a_proto_without_its_external_data_asks_for_the_path(external):
    with pytest.raises(InputError, match="pass the model's path"):
        load_model(onnx.load(external, load_external_data=False))


def test_a_link_may_neither_leave_the_folder_nor_loop(external):
    link = external.with_name("w")
    link.symlink_to(link.rename(external.parent.parent / "w"))
    with pytest.raises(InputError, match="outside the model's folder"):
        load_model(external)
    link.unlink()
    link.symlink_to("w")
    with pytest.raises(InputError, match="'w' is a loop of symbolic links"):
        load_model(external)


def relocated(path, location):
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    path.write_bytes(model.SerializeToString())
    return path


@pytest.mark.posix
def test_a_backslash_in_a_location_is_named(external):
    with pytest.raises(InputError, match="only Windows reads its backslash"):
        load_model(relocated(external, "sub\\w"))


@pytest.mark.parametrize(
    ("element", "stored"), [(TensorProto.FLOAT8E4M3FN, 5), (TensorProto.INT4, 3)]
)
def test_small_types_need_no_length_key(tmp_path, element, stored):
    model = model_of("g () => () {}")
    tensor = model.graph.initializer.add(name="w", data_type=element, dims=[5], data_location=1)
    tensor.external_data.add(key="location", value="w")
    (tmp_path / "w").write_bytes(bytes(100))
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    data = load_model(tmp_path / "m.onnx").data
    assert (data.locate(tensor).length, data.read(tensor).shape) == (stored, (5,))


def test_calls_are_counted_before_they_are_inlined(check, monkeypatch):
    monkeypatch.setattr(_Flattener, "inline", None)
    calls = (
        f"FUNCTION f{i + 1} (x) => (z) {{ y = local.f{i}(x)  z = local.f{i}(y) }}"
        for i in range(40)
    )
    with pytest.raises(InputError, match="expand past 1000000 nodes"):
        check(f"""g (float[4] x) => () {{ y = local.f40(x) }}
            FUNCTION f0 (x) => (y) {{ y = Neg(x) }} {" ".join(calls)}""")


def test_external_data_may_not_leave_the_folder(external):
    outside = external.with_name("w").rename(external.parent.parent / "w")
    for location in ("../w", str(outside)):
        with pytest.raises(InputError, match=r"w' is outside the model's folder"):
            load_model(relocated(external, location))


def test_links_into_a_download_cache_are_followed(check, external, tmp_path):
    (tmp_path / "snapshot").mkdir()
    for name in ("m.onnx", "w"):
        blob = external.with_name(name).rename(external.with_name(f"blob-{name[0]}"))
        (tmp_path / "snapshot" / name).symlink_to(blob)
    assert verdicts(check(tmp_path / "snapshot" / "m.onnx")) == ["match"]


def test_the_model_is_not_changed(check):
    model = weighted_model()
    check(model)
    assert model == weighted_model()


def test_newer_opset_and_ir_version(check):
    model = weighted_model()
    model.ir_version, model.opset_import[0].version = 99, 99
    report = check(model)
    assert (verdicts(report), report.nodes[0].opset) == (["match"], 99)
    assert [finding.code for finding in report.findings] == ["newer-opset"]


def test_names_that_are_not_utf8(check):
    model = model_of("g (float[4] QQQQ) => (float[] a) { [QQQQ] a, b = Split(QQQQ) }", 13)
    model = onnx.load_from_string(model.SerializeToString().replace(b"QQQQ", b"a\xff\xfeb"))
    (node,) = check(model).nodes
    assert (node.name, node.onnxruntime) == (r"a\xff\xfeb", "match")


def test_a_function_that_calls_itself_is_refused(check):
    with pytest.raises(InputError, match="function 'f' calls itself"):
        check("""g (float[4] x) => (float[] y) { y = local.f(x) }
            FUNCTION f (x) => (y) { a, b = Split<num_outputs = 2>(x)  y = local.f(a) }""")


@pytest.mark.slow
def test_a_model_over_2_gib(tmp_path):
    rows = 2**21 + 8
    model = model_of("""g (int64[n] ids) => (float[] a) <int64[2] sizes = {56, 200}> {
        y = Gather(table, ids)
        flat = Shape(y)
        z = Reshape(y, flat)
        a, b = Split<axis = 1>(z, sizes) }""")
    table = model.graph.initializer.add(name="table", data_type=TensorProto.FLOAT, dims=[rows, 256])
    table.data_location = TensorProto.EXTERNAL
    table.external_data.add(key="location", value="table")
    (tmp_path / "table").touch()
    os.truncate(tmp_path / "table", rows * 256 * 4)
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    report = check_model(tmp_path / "m.onnx")
    assert (verdicts(report), codes(report.nodes[0]), report.findings) == (["match"], [], [])


def test_a_corrupt_initializer_is_called_by_its_own_name():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 13]>
        g (float[6] x) => (float[?] a, float[?] b) <int64[2] sizes = {2, 4}> {
            a, b = Split(x, sizes) }""")
    del model.graph.initializer[0].int64_data[1:]
    with pytest.raises(ValueError, match="tensor 'sizes' is corrupt"):
        check_model(model)
