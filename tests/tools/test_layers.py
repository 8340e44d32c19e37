from layers import layering_faults


def faults_of(root, includes):
    for name, header in includes.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f'#include "{header}"\n')
    return layering_faults(root, [root / name for name in includes])


def test_includes_may_run_downwards(tmp_path):
    assert not faults_of(tmp_path, {"codegen/ops/a.cc": "codegen/ir/b.h"})


def test_an_include_of_a_later_folder_is_named(tmp_path):
    assert faults_of(tmp_path, {"compiler/ir/a.cc": "passes/fold/b.h"}) == [
        "compiler/ir/a.cc includes passes/fold/b.h"
    ]


def test_the_runtime_includes_only_itself(tmp_path):
    assert faults_of(tmp_path, {"runtime/plan/a.cc": "compiler/base/b.h"})


def test_a_cycle_between_sub_folders_is_named(tmp_path):
    includes = {"codegen/ops/a.cc": "codegen/ir/b.h", "codegen/ir/b.cc": "codegen/ops/a.h"}
    (fault,) = faults_of(tmp_path, includes)
    assert "codegen/ops/a.cc includes codegen/ir/b.h" in fault
    assert "codegen/ir/b.cc includes codegen/ops/a.h" in fault
