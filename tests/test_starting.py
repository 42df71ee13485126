"""The package loads its parts at first use, and each still finds what it needs."""

import pickle

import gpuwidget as gw


def test_a_programs_process_loads_neither_ml_dtypes_nor_tensors(run_script):
    script = """
        import sys
        import gpuwidget.programs.child
        print(*(name in sys.modules for name in ("ml_dtypes", "gpuwidget.tensors")))
        print(gpuwidget.bfloat16.name, "zeros" in dir(gpuwidget), hasattr(gpuwidget, "nothing"))
    """
    assert run_script(script).stdout == "False False\nbfloat16 True False\n"


def test_a_graph_is_watched_before_any_name_of_gw_is_used(run_script):
    script = f"""
        import pickle
        from gpuwidget import cuda
        x, graph = pickle.loads({pickle.dumps(gw.ones(3))!r}), cuda.CUDAGraph()
        with cuda.graph(graph, watch=True):
            y = x / 0
        graph.replay()
        import gpuwidget as gw
        print(gw.first_nonfinite().replay)
    """
    assert run_script(script).stdout == "1\n"
