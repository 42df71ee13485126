import ctypes
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.drivers.c_stdout import C_LIBRARY

NATIVE = gw.format_tensor(np.array([7, 8], np.int32), "native")
ECHO = "import os; os.write(1, 'größe\\n'.encode())"


def names(records):
    return [record.name for record in records]


def test_native_text_is_kept_and_parsed_once_and_in_order(capfd):
    with gw.capture_output() as out:
        os.write(1, f"before\n{NATIVE}half a line".encode())
        gw.print_tensor(gw.ones(1), "ours")
        gw.cuda.synchronize()
        ctypes.CDLL(C_LIBRARY).puts(NATIVE.removesuffix("\n").encode())
        gw.cuda.synchronize()
        subprocess.run([sys.executable, "-c", ECHO], check=True)
    ours = gw.format_tensor(np.ones(1, np.float32), "ours")
    assert out.text == f"before\n{NATIVE}half a line\n{ours}{NATIVE}größe\n"
    assert names(out.records) == ["native", "ours", "native"]
    assert gw.records()[-3:] == out.records
    os.write(1, b"after")
    assert capfd.readouterr().out == "after"


def test_native_code_that_holds_the_gil_cannot_block():
    text = b"x" * 2**20
    write = ctypes.PyDLL(C_LIBRARY)["_write" if sys.platform == "win32" else "write"]
    with gw.capture_output() as out:
        write(1, text, len(text))
    assert len(out.text) == len(text)


def test_damaged_text_is_reported_and_not_a_record(capfd):
    with gw.capture_output() as out:
        os.write(1, NATIVE[:-4].encode())
    assert out.records == []
    assert "line" in capfd.readouterr().err


def test_pythons_prints_are_left_alone_and_stay_in_order(run_script):
    result = run_script("""
        x = gw.ones([])
        print("one")
        gw.print_tensor(x)
        gw.cuda.synchronize()
        print("two")
        with gw.capture_output() as out:
            print("three", flush=True)
            gw.print_tensor(x)
        print(len(out.records), "three" in out.text)
    """)
    assert result.stdout == f"one\n{gw.format_tensor(np.float32(1))}two\nthree\n1 False\n"


def test_earlier_prints_go_where_they_were_going(gate, capfd):
    x = gw.ones(1)
    with gw.capture_output():
        gw.print_tensor(x)
    gate.hold()
    gw.print_tensor(x, "earlier")
    with gw.capture_output() as out:
        gate.open()
    assert (out.records, names(gw.parse_log(capfd.readouterr().out))) == ([], ["earlier"])


def test_blocks_nest_and_survive_exceptions():
    x = gw.ones(1)
    with gw.capture_output() as outer:
        gw.print_tensor(x, "a")
        with pytest.raises(KeyError), gw.capture_output() as inner:
            raise KeyError(gw.print_tensor(x, "b"))
        gw.print_tensor(x, "c")
    assert (names(outer.records), names(inner.records)) == (["a", "b", "c"], ["b"])


def test_each_thread_captures_its_own_prints():
    x, meeting, captured = gw.ones(1), threading.Barrier(2), {}

    def work(name):
        with gw.capture_output() as captured[name]:
            meeting.wait()
            gw.print_tensor(x, name)
            meeting.wait()

    thread = threading.Thread(target=work, args=("theirs",))
    thread.start()
    work("mine")
    thread.join()
    assert [names(captured[name].records) for name in ("mine", "theirs")] == [["mine"], ["theirs"]]


def test_it_does_not_spoil_a_graph_capture():
    with gw.cuda.graph(gw.cuda.CUDAGraph()), gw.capture_output() as out:
        gw.print_tensor(gw.ones(1))
    assert out.text == ""


def test_a_process_with_no_standard_output_can_capture(run_script):
    result = run_script("""
        import os, sys
        sys.stdout = None
        gw.backend()
        os.close(1)
        with gw.capture_output() as out:
            os.write(1, b"kept")
        print(out.text, file=sys.stderr)
    """)
    assert result.stderr == "kept\n"
