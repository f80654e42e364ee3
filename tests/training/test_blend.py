import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from router_mcp import InputError
from router_mcp.release.manifest import BUNDLED, file_hash, read_manifest
from training.blend import blend


def continued(folder, change):
    shutil.copytree(BUNDLED, folder)
    manifest = read_manifest(folder)
    part = manifest.parts["multilingual"]
    save_file(change(load_file(folder / part.adapter)), folder / part.adapter)
    part.adapter_hash = file_hash(folder / part.adapter)
    manifest.write(folder)
    return folder


def test_a_changed_adapter_is_averaged_and_the_others_stay(tmp_path):
    later = continued(tmp_path / "later", lambda tensors: {name: each * 5 for name, each in tensors.items()})
    blend(BUNDLED, later, out := tmp_path / "out", share=0.25)
    parts, before = read_manifest(out).parts, read_manifest(BUNDLED).parts
    assert [parts[name] == before[name] for name in ("encoder", "small_model", "multilingual")] == [True, True, False]
    assert all(file_hash(out / part.adapter) == part.adapter_hash for part in parts.values())
    blended = load_file(out / parts["multilingual"].adapter)
    for name, tensor in load_file(BUNDLED / before["multilingual"].adapter).items():
        np.testing.assert_allclose(blended[name], 2 * tensor, rtol=0.01, atol=1e-6)


def test_a_release_of_another_shape_is_refused(tmp_path):
    later = continued(tmp_path / "later", lambda tensors: dict(list(tensors.items())[1:]))
    with pytest.raises(InputError, match="other tensors"):
        blend(BUNDLED, later, tmp_path / "out")
    assert not (tmp_path / "out").exists()
