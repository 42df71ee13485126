"""Ctrl-C, fork and exit."""

import pytest

ENDLESS = """
        module = gw.compile("__global__ void spin(volatile int* stop) { while (!*stop) {} }")
        stop = gw.zeros([1], dtype="int32", device="cpu").pin_memory()
        x = gw.ones(2)
"""


def test_ctrl_c_interrupts_every_kind_of_wait(run_script):
    result = run_script.interrupted(f"""{ENDLESS}
        graph = gw.cuda.CUDAGraph()
        with gw.cuda.graph(graph):
            gw.print_tensor(x)

        def replay_until_the_ring_is_full():
            with gw.capture_output():
                for _ in range(1000):
                    graph.replay()

        for wait in (
            gw.cuda.synchronize,
            gw.cuda.current_stream().synchronize,
            lambda: gw.cuda.current_stream().record_event().synchronize(),
            x.numpy,
            replay_until_the_ring_is_full,
        ):
            stop.numpy()[0] = 0
            module.spin[1, 1](stop)
            try:
                print("ready", flush=True)
                wait()
            except KeyboardInterrupt:
                stop.numpy()[0] = 1
                print((x + 1).tolist(), flush=True)
    """)
    assert result.stdout == "[2.0, 2.0]\n" * 5


@pytest.mark.posix_only
def test_use_after_fork_is_a_clear_error(run_script):
    result = run_script("""
        import os, sys
        x = gw.ones(2)
        gw.print_tensor(x)
        gw.cuda.synchronize()
        if os.fork() == 0:
            for use in (x.numpy, lambda: gw.ones(2), gw.cuda.Stream):
                try:
                    use()
                except gw.CudaError as error:
                    print("spawn" in str(error))
            sys.exit()
        print(os.wait()[1], x.tolist())
    """)
    assert result.stdout.endswith("[1, 1]\nTrue\nTrue\nTrue\n0 [1.0, 1.0]\n")
    assert result.stdout.count("dtype") == 1


def test_exit_finishes_pending_prints(run_script):
    result = run_script("""
        x = gw.zeros(1)
        for _ in range(300):
            x += 1
            gw.print_tensor(x)
    """)
    assert result.stdout.endswith("[300]\n")
    assert (result.stdout.count("dtype"), result.stderr) == (300, "")


@pytest.mark.virtual_only
def test_exit_with_an_endless_kernel_neither_hangs_nor_crashes(run_script):
    result = run_script(f"""{ENDLESS}
        from gpuwidget.tensordebug import pending
        pending.EXIT_PATIENCE_SECONDS = 0.1
        module.spin[4, 64](stop)
        gw.print_tensor(x)
    """)
    assert "1 prints unfinished" in result.stderr
