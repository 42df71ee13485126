from gpuwidget.compiler import ascii_paths


def test_short_names_go_to_nvrtc_and_the_real_ones_come_back(monkeypatch, tmp_path):
    monkeypatch.setattr(ascii_paths.sys, "platform", "win32")
    monkeypatch.setattr(
        ascii_paths, "_short_name", lambda path: "JRGEN~1" * (path.name == "Jürgen")
    )
    paths, header = ascii_paths.AsciiPaths(), tmp_path / "Jürgen" / "v.h"
    short = tmp_path / "JRGEN~1" / "v.h"
    assert paths.spell_includes(f'#include "{header}"') == f'#include "{short}"'
    assert paths.restore(f"{short.with_name('w.h')}(3)") == f"{header.with_name('w.h')}(3)"
    in_ptx = paths.restore_in_ptx(str(short).replace("\\", "\\\\").encode())
    assert rb"J\303\274rgen" in in_ptx

    log = 'cannot open source file "w.h"'
    assert paths.explain(log) == log
    (without_one := tmp_path / "π").mkdir()
    assert paths.spell(without_one).isascii()
    assert f"NVRTC cannot open {without_one}, since" in paths.explain(log)
